# meson setup build && meson compile -C build && build/app

project('scale', 'c', meson_version: '>= 0.62')

# The header comes first, since the depfile names it. That file adds the imports and the config.
kernels = custom_target(
  input: 'scale.tri',
  output: ['scale.h', 'scale.c', 'scale.cpu.o'],
  depfile: 'scale.d',
  command: [
    find_program('tritonc'), '@INPUT@', '-I', '@CURRENT_SOURCE_DIR@/lib', '--target=cpu', '--tune=never', '--split',
    '--out-path', '@OUTDIR@', '--depfile', '@DEPFILE@',
  ],
)

executable('app', 'main.c', kernels, dependencies: [dependency('threads'), dependency('dl')])

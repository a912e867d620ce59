tritonc_component(TritoncFrontend PCH mlir
  SOURCES ArgumentType.cpp Attributes.cpp Budget.cpp Calls.cpp Check.cpp Classes.cpp ControlFlow.cpp Decorators.cpp
    Evaluator.cpp Expressions.cpp Fingerprint.cpp Fold.cpp Imports.cpp Instantiate.cpp Namespace.cpp Program.cpp Signature.cpp
    Effects.cpp EffectsOfCode.cpp Generators.cpp Iteration.cpp Journal.cpp ModuleCode.cpp Builtins/Objects.cpp
    Annotations.cpp ComputedImports.cpp Equality.cpp KernelLayers.cpp Operators.cpp Printing.cpp Sketches.cpp SpecialMethods.cpp
    SourceLibrary.cpp Statements.cpp TileBuilder.cpp TileOperators.cpp Value.cpp
    LaunchTracer.cpp LaunchValue.cpp Paths.cpp TracePruning.cpp TraceSizes.cpp Tracing.cpp
    Gluon/GluonKernel.cpp Gluon/Primitives.cpp
    Host/CompiledGraph.cpp Host/ConstexprUses.cpp Host/Facts.cpp Host/FindFunction.cpp Host/HostPath.cpp
    Host/HostTracer.cpp Host/Launch.cpp Host/Polynomial.cpp Host/Workspace.cpp
    Inspect/NameIndex.cpp Inspect/ValueLog.cpp
    Builtins/Builtin.cpp Builtins/Debug.cpp Builtins/Elementwise.cpp Builtins/Libdevice.cpp
    Builtins/Memory.cpp Builtins/Methods.cpp Builtins/Python.cpp Builtins/Reductions.cpp
    Builtins/Shapes.cpp Builtins/Trace.cpp Builtins/Types.cpp
  LINKS TritoncDiagnostics TritoncPlan TritoncSyntax TritoncTileGPUIR TritoncTileIR)

foreach(name blocks builtins classes dot hooks host inductor language methods ragged random reductions semantic standard
    triton versions)
  tritonc_embed(TritoncFrontend Prelude/${name}.tri tritonc::frontend::${name}Source)
endforeach()
foreach(name calls compiled kernels launch matrices operations operators platform tensor torch)
  tritonc_embed(TritoncFrontend Prelude/Host/${name}.tri tritonc::frontend::${name}Source)
endforeach()
foreach(name amd assembly cdna5 cluster core inference layouts mbarriers memory nvidia package
    packed placements tcgen05 tma tmem)
  tritonc_embed(TritoncFrontend Prelude/Gluon/${name}.tri tritonc::frontend::gluon::${name}Source)
endforeach()

file(GLOB kernels CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/kernels/*.py" "${PROJECT_SOURCE_DIR}/kernels/*.tri")
set(script "${PROJECT_SOURCE_DIR}/cmake/build/EmbedKernels.cmake")
add_custom_command(OUTPUT KernelLibrary.cpp
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${kernels}" -DOUTPUT=KernelLibrary.cpp -P "${script}"
  DEPENDS ${kernels} "${script}" VERBATIM)
target_sources(TritoncFrontend PRIVATE KernelLibrary.cpp)

# Completion for tritonc in bash. Commands, options and targets are read from its --help.

_tritonc() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local commands command=compile words=
  # Bash makes a word of the sign in --target=sm_90.
  [[ $current == = ]] && current=
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  commands=$("$1" --help | sed -n '/^Commands/,$s/^  \([a-z]*\) .*/\1/p')
  grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands" && command=${COMP_WORDS[1]}

  case $previous in
    -t | --target) words=$("$1" --help | grep -oE '\b(sm_[0-9]+|gfx[0-9a-f]+|cpu|aarch64|native)\b' | sort -u) ;;
    -d | --device) words="interpreter cpu cuda hip emulate" ;;
    --emit) words="ast tile tilegpu llvm ptx amdgcn" ;;
    --bindings) words="rust tvm-ffi" ;;
    --sanitize) words="fp nan" ;;
    --marks) words="auto waits lines" ;;
    --tune) words="auto always never" ;;
    *)
      if [[ $current == -* ]]; then
        words=$("$1" "$command" --help | grep -oE -- '--[a-z][a-z-]+' | sort -u)
      elif ((COMP_CWORD == 1)); then
        words="$commands $(compgen -f -- "$current")"
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -o filenames -F _tritonc tritonc

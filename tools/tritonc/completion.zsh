#compdef tritonc

# Completion for tritonc in zsh. Commands and options are read from its --help.

local -a commands options
commands=(${(f)"$($words[1] --help | sed -n '/^Commands/,$s/^  \([a-z]*\) .*/\1/p')"})
if [[ $PREFIX == -* ]]; then
  options=(${(fu)"$($words[1] ${(M)commands:#$words[2]} --help | grep -oE -- '--[a-z][a-z-]+')"})
  compadd -a options
else
  ((CURRENT == 2)) && compadd -a commands
  _files
fi

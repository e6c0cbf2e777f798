_remit() {
  local -a offered
  offered=(${(f)"$(remit completion zsh -- "${(@)words[1,CURRENT]}" 2>/dev/null)"})
  if (( $#offered )); then compadd -a offered; else _files; fi
}
compdef _remit remit

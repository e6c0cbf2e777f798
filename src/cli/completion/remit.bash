_remit() {
  local IFS=$'\n'
  COMPREPLY=($(remit completion bash -- "${COMP_WORDS[@]:0:COMP_CWORD+1}" 2>/dev/null))
}
complete -o default -F _remit remit

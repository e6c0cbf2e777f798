function __remit_offers
    set -l typed (commandline -ct)
    remit completion fish -- (commandline -opc) "$typed" 2>/dev/null | string match -r '.+'
    or __fish_complete_path "$typed"
end
complete -c remit -f -a '(__remit_offers)'

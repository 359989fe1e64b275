
# Offers options only after a dash. Where nothing else is left, bash offers paths.
_roctape_with_paths() {
    _roctape "$@"
    [[ $COMP_CWORD -gt 1 && $2 != -* ]] || return 0
    local word offered=("${COMPREPLY[@]}")
    COMPREPLY=()
    if [[ $COMP_CWORD -eq 2 && $3 == report ]]; then
        mapfile -t COMPREPLY < <(compgen -W "@KINDS@" -- "$2")
        [[ ${#COMPREPLY[@]} -gt 0 ]] || return 0
        compopt -o filenames 2>/dev/null
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
        return 0
    fi
    # Paths that were split at their spaces are best left to bash too.
    local paths=($(compgen -f -- "$2"))
    [[ ${offered[*]} != "${paths[*]}" ]] || return 0
    for word in "${offered[@]}"; do
        [[ $word == [-\<\[]* ]] || COMPREPLY+=("$word")
    done
}
complete -F _roctape_with_paths -o bashdefault -o default roctape

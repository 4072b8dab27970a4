# shellcheck shell=bash
# Printing figures against their targets. `missed` becomes 1 if one is missed.
# shellcheck disable=SC2034
missed=0

ratio() { awk "BEGIN { printf \"%.${3:-2}f\", $1 / $2 }"; }

# report WHAT VALUE UNIT [TARGET], where a target reads '< 10' or '>= 2.5'. No value misses any target.
report() {
    local verdict=${4:+target $4}
    if [[ ! $2 =~ ^[0-9] ]] || { [[ -n ${4-} ]] && ! awk "BEGIN { exit !($2 $4) }"; }; then
        verdict+=": MISSED"
        missed=1
    fi
    printf '%-72s %10s %-7s %s\n' "$1" "$2" "$3" "$verdict"
}

#!/usr/bin/env bash
# lint.sh [FOLDER...]  checks the layers, the format, the scripts and the C++, of the whole tree by default
# lint.sh --format     reformats the C++
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/build.sh
source "$root/scripts/build.sh"
cd "$root"

folders=(include src components tests examples bench scripts)

clang_format() {
    find "${folders[@]}" -name '*.[ch]pp' -print0 | xargs -0 -r clang-format-22 "$@"
}

check_scripts() {
    find run .ci "${folders[@]}" -type f \( -name run -o -name '*.sh' \) -print0 |
        xargs -0 shellcheck --external-sources
}

tidy() {
    # Without carets in the compiler's own output it stops counting the warnings that it hides.
    clang-tidy-22 -p build/lint --quiet --extra-arg=-fno-caret-diagnostics "$@"
}

# Most of clang-tidy's time goes on the standard library's headers, so the sources of a folder are
# read as one translation unit. If that does not compile, be it only because two files use the same
# private name, the files are judged one by one.
tidy_folder() {
    local file findings files=() others=() status=0
    while read -r file; do
        if [[ ${file%/*} == "$1" ]]; then files+=("$file"); fi
    done <build/lint/sources
    for file in "${files[@]:1}"; do others+=("--extra-arg=-include$PWD/$file"); done

    findings=$(tidy --checks=-bugprone-suspicious-include "${others[@]}" "${files[0]}" 2>&1) && return
    if ((${#others[@]} == 0)) || [[ $findings != *'[clang-diagnostic-error]'* ]]; then
        echo "$findings"
        return 1
    fi
    echo "weir: $1 is not one unit, so each file is checked: $(grep -m 1 -F '[clang-diagnostic-error]' <<<"$findings")" >&2
    for file in "${files[@]}"; do tidy "$file" || status=1; done
    return "$status"
}

check_cpp() {
    configure lint --log-level=WARNING
    local file folder
    sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/lint/compile_commands.json | while read -r file; do
        for folder in "${folders[@]}"; do
            if [[ $file == "$root/$folder/"* ]]; then echo "${file#"$root/"}"; fi
        done
    done | sort -u >build/lint/sources

    export -f tidy tidy_folder
    # The tests first, so that the short jobs fill the gaps at the end.
    sed 's|/[^/]*$||' build/lint/sources | sort -ru | sed 's/^/tidy_folder /' |
        xargs -r -n 2 -P "$CMAKE_BUILD_PARALLEL_LEVEL" bash -c '"$@"' job
}

if [[ ${1-} == --format ]]; then
    need_packages clang-format-22
    clang_format -i
    exit
fi
if (($# > 0)); then folders=("${@%/}"); fi

need_packages "${build_packages[@]}" "${example_packages[@]}" "${test_packages[@]}" \
    "${component_packages[@]}" clang-22 clang-format-22 clang-tidy-22 shellcheck python3
scripts/layers.py
clang_format --dry-run --Werror
check_scripts
check_cpp
echo "weir: lint is clean" >&2

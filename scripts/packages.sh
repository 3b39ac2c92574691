# shellcheck shell=bash
# Source this file for need_packages. It writes only to standard error.

# need_packages PACKAGE...
# On Debian and its relatives, installs those of the packages that are missing, through sudo when
# not root. Elsewhere it names what is missing and fails.
need_packages() {
    local package missing=() is_present=is_installed
    command -v apt-get >/dev/null || is_present=has_equivalent
    for package in "$@"; do
        if ! "$is_present" "$package" && [[ " ${missing[*]} " != *" $package "* ]]; then
            missing+=("$package")
        fi
    done
    ((${#missing[@]} > 0)) || return 0

    if [[ $is_present == has_equivalent ]]; then
        echo "weir: please install this system's form of Debian's ${missing[*]}" >&2
        return 1
    fi
    install_packages "${missing[@]}"
}

# need_unpacked PACKAGE FOLDER
# For a server that only the tests run. Installing it would start it, open to the network.
need_unpacked() {
    if [[ -d $2 ]] || command -v "$1" >/dev/null || ! command -v apt-get >/dev/null; then return; fi
    echo "weir: unpacking $1" >&2
    rm -rf "$2.part"
    mkdir -p "$2.part"
    (
        cd "$2.part" || exit
        # Installing nothing brings the lists of packages up to date.
        apt-get -q download "$1" || { install_packages && apt-get -q download "$1"; } || exit
        dpkg-deb --extract ./*.deb . && rm ./*.deb
    ) </dev/null >&2 && mv "$2.part" "$2"
}

# can_have PROGRAM
# Whether it is there already, or apt knows of a package of its name.
can_have() {
    command -v "$1" >/dev/null || apt-cache show "$1" >/dev/null 2>&1
}

is_installed() {
    # shellcheck disable=SC2016  # The braces are dpkg-query's.
    [[ $(dpkg-query -W -f ' ${db:Status-Status} ' "$1" 2>/dev/null) == *" installed "* ]]
}

# Whether a system without apt has what the Debian package provides. Of a package that is not
# listed here, the build will complain soon enough.
has_equivalent() {
    case $1 in
        g++) command -v "${CXX:-c++}" ;;
        ninja-build) command -v ninja ;;
        cmake | python3 | shellcheck | clang-22 | clang-format-22 | clang-tidy-22) command -v "$1" ;;
        clang-19 | g++-12) command -v "$1" ;;
        curl | file | git | nats-server | pkgconf | wrk) command -v "$1" ;;
        postgresql) command -v initdb ;;
        libasio-dev) has_header asio/version.hpp ;;
        libcli11-dev) has_header CLI/Version.hpp ;;
        libgtest-dev) has_header gtest/gtest.h ;;
        libnats-dev) has_header nats/nats.h ;;
        librapidcheck-dev) has_header rapidcheck/detail/Platform.h ;;
        libseccomp-dev) has_header seccomp.h ;;
        libssl-dev) has_header openssl/evp.h ;;
        libtomlplusplus-dev) has_header toml++/toml.h ;;
        nlohmann-json3-dev) has_header nlohmann/json_fwd.hpp ;;
        prometheus-cpp-dev) has_header prometheus/collectable.h ;;
        relacy-dev) has_header relacy/pch.hpp ;;
    esac >/dev/null 2>&1
}

has_header() {
    "${CXX:-c++}" -x c++ -E - <<<"#include <$1>"
}

install_packages() {
    local as_root=() status=0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "weir: sudo is not available; as root, run: apt-get install $*" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q
        -o DPkg::Lock::Timeout=300)

    # Debian would create and start a cluster of its own. The tests need only the programs.
    local no_cluster=/etc/postgresql-common/createcluster.d/weir.conf
    if [[ " $* " == *" postgresql "* ]]; then
        "${as_root[@]}" mkdir -p "${no_cluster%/*}"
        "${as_root[@]}" tee "$no_cluster" <<<"create_main_cluster = false" >/dev/null
    fi

    echo "weir: installing $*" >&2
    # One broken third-party source fails the update, yet the install may well succeed.
    "${apt[@]}" update </dev/null >&2 || true
    if ! "${apt[@]}" install -y --no-install-recommends "$@" </dev/null >&2; then
        echo "weir: could not install: $*" >&2
        status=1
    fi
    if [[ -e $no_cluster ]]; then "${as_root[@]}" rm "$no_cluster"; fi
    return "$status"
}

# Sourced by `check` and `prove`. Each program gets an environment of its own under WATTCAST_TOOLS.
export WATTCAST_TOOLS="${WATTCAST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/wattcast-tools}"
unset PYTHONDONTWRITEBYTECODE  # or each start compiles Home Assistant again

PATH="$PATH:$WATTCAST_TOOLS/uv/bin"
if ! command -v uv >/dev/null; then
    python3 -m venv "$WATTCAST_TOOLS/uv"
    "$WATTCAST_TOOLS/uv/bin/pip" install --quiet uv
fi

# Print an interpreter for a version: one that is installed, or else conda-forge's, or else uv's own.
python_for() {
    local from_conda="$WATTCAST_TOOLS/python-$1"
    if uv python find --system --no-project "$1" 2>/dev/null; then
        return
    elif command -v micromamba >/dev/null; then
        [ -x "$from_conda/bin/python" ] ||
            micromamba create --quiet --yes --prefix "$from_conda" --channel conda-forge "python=$1" >&2
        echo "$from_conda/bin/python"
    else
        echo "$1"
    fi
}

# install NAME PYTHON_VERSION REQUIREMENTS...
install() {
    local environment="$WATTCAST_TOOLS/$1" version="$2"
    shift 2
    [ -d "$environment" ] || uv venv --quiet --python "$(python_for "$version")" "$environment"
    uv pip install --quiet --python "$environment" "$@"
}

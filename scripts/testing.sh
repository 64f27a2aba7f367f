# Builds and runs the tests of a configured build folder. Source it after common.sh.
# shellcheck shell=bash disable=SC2154

# Prints NAME.Suite.Test for each test that the given source files define, or only NAME if there are no files.
test_names() {
  local name=$1
  shift
  (($# > 0)) || { echo "$name" && return; }
  cat "$@" | tr -d ' \n' | grep -oE 'TEST(_[FP])?\(\w+,\w+\)' | sed -E "s/.*\((.*),(.*)\)/$name.\1.\2/"
}

# Reads the index of tests, and sets `chosen` and `targets` to the CTest tests that can match $include and not $exclude,
# and what they need built. The source does not show a test's parameter, so what follows a slash in the pattern is left for
# tests/runner/run_shard to match.
choose_tests() {
  local name needs sources pattern=${include%%/*}
  if [[ $include == */* && $include == *[][\(\|]* ]]; then pattern=''; fi # it cannot be cut there
  while IFS='|' read -r name needs sources; do
    # shellcheck disable=SC2086
    [[ -n $(test_names "$name" $sources | grep -E -- "$pattern" | grep -Ev -- "${exclude:-^$}") ]] || continue
    if [[ -z $sources ]]; then
      [[ $name =~ $include ]] || continue
      has_command=true
    fi
    chosen+=("${name//./\\.}")
    read -ra needs <<<"$needs"
    targets+=("${needs[@]}")
  done <"$build_folder/tests/index.txt"
}

# The key of a compiled kernel covers its LLVM module. The name of this folder covers the code that takes it from there.
kernel_cache_folder() {
  local stage=(codegen/llvm/{code_generator,jit,ptx_compiler}.[ch]pp core/platform/disk_cache.[ch]pp)
  echo "$cache_folder/kernels-$({ cat "${stage[@]}" && dpkg-query -W llvm-19-dev 2>&1 || true; } | digest)"
}

refuse_pattern() {
  echo "No test matches '$include'. Names are like codegen.Tiling.CoversContainersOfWholeTiles/simd" >&2
  return 2
}

# build_and_test [-R PATTERN] [-E PATTERN] [CTEST_ARGUMENT...]
build_and_test() {
  local include='' exclude='' ctest_arguments=() chosen=() targets=() has_command=false status=0
  while (($# > 0)); do
    case $1 in
      -R | --tests-regex) include+=${include:+|}${2:?$1 needs a pattern} && shift ;;
      -E | --exclude-regex) exclude+=${exclude:+|}${2:?$1 needs a pattern} && shift ;;
      --tests-regex=* | --exclude-regex=*) set -- "$1" "${1%%=*}" "${1#*=}" "${@:2}" ;;
      *) ctest_arguments+=("$1") ;;
    esac
    shift
  done
  grep -E -e "$include" -e "$exclude" <<<'' >/dev/null || (($? == 1)) # which says what is wrong with a pattern
  choose_tests
  ((${#chosen[@]} > 0)) || refuse_pattern
  if [[ -z $include ]]; then build; elif ((${#targets[@]} > 0)); then build --target "${targets[@]}"; fi

  local results=$PWD/$build_folder/tests/results
  rm -rf "$results"
  mkdir -p "$results" "$cache_folder"
  find "$cache_folder" -maxdepth 3 -regextype egrep -regex '.*/(kernels-[0-9a-f]{16}|tidy)/.*' -type f -mtime +30 -delete
  LACUNA_TEST_INCLUDE=$include LACUNA_TEST_EXCLUDE=$exclude LACUNA_TEST_RESULTS=$results \
    LACUNA_TEST_CACHE=$(kernel_cache_folder) \
    ctest --test-dir "$build_folder" --parallel "$cores" --output-on-failure --no-tests=error \
    -R "^($(IFS='|' && echo "${chosen[*]}"))(\.shard_[0-9]+)?$" "${ctest_arguments[@]}" |
    sed -u '/^ *Start *[0-9]*:/d; /\.shard_[0-9]* (Skipped)$/d; /^The following tests did not run:$/d' || status=$?
  if grep -qs . "$results"/*.tsv; then
    echo "The tests inside those shards:"
    tests/runner/report "$results"/*.tsv
  elif compgen -G "$results/*.tsv" >/dev/null && ! $has_command; then
    refuse_pattern
  fi
  return $status
}

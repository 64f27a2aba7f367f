# Reads what a GoogleTest program printed before it ended with `status`. Passes that on, up to the first failure, and
# appends a line to the file `results` for each test that began: its verdict, its name and its first lines of output,
# with tabs between them.

function record(verdict, name) {
  print verdict "\t" group "." name (verdict == "passed" ? "" : first_lines) >>results
  if (verdict != "passed" && verdict != "skipped") has_failed = 1
  running = first_lines = ""
  line_count = 0
}

{ print }

/\[ RUN      \] / { running = $NF; first_lines = ""; line_count = 0; next }
running && /\[       OK \] / { record(has_device_fault ? "failed" : "passed", running); has_device_fault = 0; next }
running && /\[  SKIPPED \] / { record("skipped", running); next }
running && /\[  FAILED  \] / { record("failed", running); exit }

# How compute-sanitizer begins the trace of a fault.
/^========= +(at |Host Frame)/ { has_device_fault = 1 }

/^(\[[-= A-Z]+\]|Note: Google Test)|: Skipped$/ || NF == 0 { next }
line_count++ < 12 { gsub(/\t/, " "); first_lines = first_lines "\t" substr($0, 1, 300) }

END {
  if (running) {
    first_lines = first_lines "\t" (status == 124 ? "time ran out" : "the process ended with status " status)
    record(status == 124 ? "unfinished" : "crashed", running)
  } else if (status != 0 && status != 124 && !has_failed) {
    first_lines = "\tthe process ended with status " status ", outside any test" first_lines
    record("failed", "shard_" shard)
  }
}

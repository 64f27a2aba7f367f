# Reads what a GoogleTest program printed before it ended with `status`. Passes that on, up to the first failure, and
# appends a line to the file `results` for each test that began: its verdict, its name and its first lines of output,
# with tabs between them. What goes wrong outside any test is put down to the shard.

function forget_lines() {
  first_lines = ""
  line_count = 0
}

function record(verdict, name) {
  print verdict "\t" group "." name (verdict == "passed" ? "" : first_lines) >>results
  if (verdict != "passed" && verdict != "skipped") is_blamed = 1
  running = ""
  has_failure = has_device_fault = 0
  forget_lines()
}

function how_it_ended() {
  if (status == 124) return "time ran out"
  return "the process ended with " (status > 128 ? "signal " (status - 128) : "status " status)
}

{ print }

# After a suite's set-up has failed, GoogleTest would skip all that is left.
/\[ RUN      \] / && has_failure { exit }
/\[ RUN      \] / { running = $NF; forget_lines(); next }
running && /\[       OK \] / { record(has_device_fault ? "failed" : "passed", running); next }
running && /\[  SKIPPED \] / { record(has_device_fault ? "failed" : "skipped", running); next }
running && /\[  FAILED  \] / { record("failed", running); exit }

# How compute-sanitizer begins the trace of a fault.
/^========= +(at |Host Frame)/ { has_device_fault = 1 }

# What a test printed before it failed or was skipped says less than the reason.
/: Failure$/ && !has_failure++ { forget_lines() }
/: Skipped$/ && !has_failure && !has_device_fault { forget_lines(); next }

/^(\[[-= A-Z]+\]|Note: Google Test)/ || NF == 0 { next }
++line_count <= 12 { gsub(/\t/, " "); first_lines = first_lines "\t" substr($0, 1, 300) }
line_count == 13 { first_lines = first_lines "\t(the rest is in the shard's output)" }

END {
  if (running) {
    first_lines = first_lines "\t" how_it_ended()
    record(status == 124 ? "unfinished" : "crashed", running)
  } else if (status != 0 && !is_blamed) {
    first_lines = "\t" how_it_ended() ", outside any test" first_lines
    record(status == 124 ? "unfinished" : "failed", "shard_" shard)
  }
}

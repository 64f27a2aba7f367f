#include "distributed/petsc/session.hpp"

#include <chrono>
#include <mutex>

#include "core/fail.hpp"

namespace lacuna::detail::distributed {
namespace {

/// The PETSC_COMM_WORLD with which Lacuna started PETSc, if it did.
MPI_Comm& petsc_world() {
  static MPI_Comm world = MPI_COMM_NULL;
  return world;
}

std::string& petsc_message() {
  static std::string message;
  return message;
}

int end_petsc(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*extra*/) {
  if (petsc_world() == MPI_COMM_NULL || !is_petsc_running()) return MPI_SUCCESS;
  PETSC_COMM_WORLD = petsc_world();
  PetscFinalize();
  return MPI_SUCCESS;
}

/// Starting is collective over PETSC_COMM_WORLD, so unless all processes are here, each starts PETSc alone. A host that
/// takes up PETSc later still finds the PETSC_COMM_WORLD that it expects.
void start_petsc(bool are_all_here) {
  MPI_Comm expected = PETSC_COMM_WORLD != MPI_COMM_NULL ? PETSC_COMM_WORLD : MPI_COMM_WORLD;
  PETSC_COMM_WORLD = petsc_world() = are_all_here ? MPI_COMM_WORLD : MPI_COMM_SELF;
  const bool has_started =
      PetscOptionsSetValue(nullptr, "-no_signal_handler", nullptr) == 0 && PetscInitializeNoArguments() == 0;
  PETSC_COMM_WORLD = expected;
  if (!has_started) fail("PETSc could not start; check PETSC_OPTIONS");
}

PetscErrorCode keep_message(MPI_Comm /*communicator*/, int /*line*/, const char* /*function*/, const char* /*file*/,
                            PetscErrorCode code, PetscErrorType type, const char* message, void* /*context*/) {
  if (type == PETSC_ERROR_INITIAL) petsc_message() = message != nullptr ? message : "";
  return code;
}

class QuietErrors {
 public:
  QuietErrors() { PetscPushErrorHandler(keep_message, nullptr); }
  QuietErrors(const QuietErrors&) = delete;
  QuietErrors& operator=(const QuietErrors&) = delete;
  ~QuietErrors() { PetscPopErrorHandler(); }
};

/// If PETSc fails on some ranks only, the others may wait inside it for ever, where no error can reach them. So a rank
/// that has failed waits only so long, and then ends the job.
void await_other_ranks(MPI_Comm communicator, bool has_failed) {
  PetscReal seconds = 300;
  if (has_failed) PetscOptionsGetReal(nullptr, nullptr, "-lacuna_failure_timeout", &seconds, nullptr);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(communicator, &barrier);
  for (int have_come = 0; have_come == 0; MPI_Test(&barrier, &have_come, MPI_STATUS_IGNORE)) {
    if (!has_failed || std::chrono::steady_clock::now() < deadline) continue;
    fmt::print(stderr, "Lacuna: PETSc failed on this rank, and the others have not returned: {}\n", petsc_message());
    MPI_Abort(communicator, 1);
  }
}

}  // namespace

void end_petsc_with_mpi() {
  static std::once_flag once;
  std::call_once(once, [] {
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_petsc, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
    MPI_Comm_free_keyval(&key);
  });
}

bool is_petsc_running() {
  int has_mpi_ended = 0;
  MPI_Finalized(&has_mpi_ended);
  return PetscInitializeCalled == PETSC_TRUE && has_mpi_ended == 0;
}

void check_petsc(PetscErrorCode code) {
  if (code == 0) return;
  std::string message = petsc_message();
  std::ranges::replace(message, '\n', ' ');
  if (code == PETSC_ERR_MEM) fail<MemoryError>("PETSc ran out of memory: {}", message);
  fail("PETSc failed with error {}, so check its options: {}", static_cast<int>(code), message);
}

PetscSession::PetscSession(Communicator& ranks, MPI_Comm communicator) : ranks_(ranks) {
  int likeness = MPI_UNEQUAL;
  MPI_Comm_compare(communicator, MPI_COMM_WORLD, &likeness);
  const bool are_all_here =
      !ranks.any(is_petsc_running() || PetscFinalizeCalled == PETSC_TRUE) && likeness != MPI_UNEQUAL;
  ranks.attempt([&] {
    if (PetscFinalizeCalled == PETSC_TRUE) fail("a distributed solve came after PetscFinalize");
    if (!is_petsc_running()) start_petsc(are_all_here);
  });
  ranks.check();
  MPI_Comm_dup(communicator, &communicator_);
}

/// PETSc hangs its own data on a communicator, and fails if that is freed after PetscFinalize.
PetscSession::~PetscSession() {
  if (is_petsc_running()) MPI_Comm_free(&communicator_);
}

void PetscSession::run(const std::function<void()>& work) const {
  if (ranks_.any(!is_petsc_running())) fail("a distributed solve came after PetscFinalize");
  ranks_.attempt([&] {
    const QuietErrors quiet;
    work();
  });
  await_other_ranks(communicator_, ranks_.has_failed());
  ranks_.check();
}

}  // namespace lacuna::detail::distributed

// LLVM makes some of its static objects on first use. They would be destroyed before any global of the host that was
// constructed earlier, though that global's destructor may still launch a new kernel. So this library destroys none of
// its static objects: the linker sends their registrations here (see `--wrap` in CMakeLists.txt), and they are dropped.

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses the name
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) { return 0; }

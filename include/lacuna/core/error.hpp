// What Lacuna throws. Each message is one line that names the thing at fault. The context stays usable afterwards.
#pragma once

#include <stdexcept>

#include <lacuna/core/export.hpp>

namespace lacuna {

/// The base of every exception that Lacuna throws.
class LACUNA_EXPORT Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  ~Error() override;
};

/// A call broke its contract: a bad extent or index, a dead handle, a kernel with a race.
class LACUNA_EXPORT UsageError : public Error {
 public:
  using Error::Error;
  ~UsageError() override;
};

/// A running kernel met a fault, such as an index out of range. The faulty access was skipped and the rest ran.
class LACUNA_EXPORT KernelError : public Error {
 public:
  using Error::Error;
  ~KernelError() override;
};

/// The context's memory limit was reached, or the system had no more memory.
class LACUNA_EXPORT MemoryError : public Error {
 public:
  using Error::Error;
  ~MemoryError() override;
};

/// The GPU cannot be used: there is no driver or no suitable GPU, or the driver reported a failure. After a failure in
/// running code, CUDA refuses all further work in the process.
class LACUNA_EXPORT DeviceError : public Error {
 public:
  using Error::Error;
  ~DeviceError() override;
};

/// A file could not be read or written, or does not hold what was asked for.
class LACUNA_EXPORT FileError : public Error {
 public:
  using Error::Error;
  ~FileError() override;
};

/// A numerical method found no trustworthy answer, in a call that returns no report in which to say so.
class LACUNA_EXPORT NumericalError : public Error {
 public:
  using Error::Error;
  ~NumericalError() override;
};

/// A fault in Lacuna itself. Please report it.
class LACUNA_EXPORT InternalError : public Error {
 public:
  using Error::Error;
  ~InternalError() override;
};

}  // namespace lacuna

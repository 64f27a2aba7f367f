// Direct solvers with the interface of Eigen's sparse solvers. Link Lacuna::linalg.
#pragma once

#include <lacuna/solvers/eigen_solvers.hpp>

// Layouts, kernels, gradients, matrices and solvers. Link Lacuna::lacuna.
#pragma once

// For cross, determinant and inverse in kernels.
#include <Eigen/Geometry>

#include <lacuna/codegen/launch/graph.hpp>
#include <lacuna/codegen/launch/kernel.hpp>
#include <lacuna/codegen/launch/profile.hpp>
#include <lacuna/codegen/tape/blocks.hpp>
#include <lacuna/codegen/tape/tape.hpp>
#include <lacuna/codegen/trace/atomics.hpp>
#include <lacuna/codegen/trace/bits.hpp>
#include <lacuna/codegen/trace/coefficientwise.hpp>
#include <lacuna/codegen/trace/debug.hpp>
#include <lacuna/codegen/trace/derivatives.hpp>
#include <lacuna/codegen/trace/local_array.hpp>
#include <lacuna/codegen/trace/more_math.hpp>
#include <lacuna/codegen/trace/struct_reference.hpp>
#include <lacuna/codegen/trace/topology.hpp>
#include <lacuna/linalg.hpp>
#include <lacuna/numerics/arrays.hpp>
#include <lacuna/numerics/assembly.hpp>
#include <lacuna/numerics/check_gradients.hpp>
#include <lacuna/numerics/decompositions.hpp>
#include <lacuna/numerics/differences.hpp>
#include <lacuna/numerics/minimize.hpp>
#include <lacuna/numerics/poisson.hpp>
#include <lacuna/numerics/random.hpp>
#include <lacuna/numerics/reorder.hpp>
#include <lacuna/numerics/sampling.hpp>
#include <lacuna/numerics/scan.hpp>
#include <lacuna/snode/layout.hpp>

// Volume files, restart files, meshes, files for viewers, and images. Link Lacuna::io, which brings OpenVDB.
#pragma once

#include <lacuna/core/context.hpp>
#include <lacuna/core/error.hpp>
#include <lacuna/io/image.hpp>
#include <lacuna/io/level_set.hpp>
#include <lacuna/io/mesh.hpp>
#include <lacuna/io/restart.hpp>
#include <lacuna/io/slice.hpp>
#include <lacuna/io/vdb.hpp>
#include <lacuna/io/vtk.hpp>
#include <lacuna/snode/layout.hpp>

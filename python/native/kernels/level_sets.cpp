// The functions of level sets, for each type of number and each number of axes. Python has checked the operands' types.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <lacuna/spatial/mesh_level_set.hpp>

#include "python/native/common/operands.hpp"
#include "python/native/kernels/bound_body.hpp"
#include "python/native/kernels/module.hpp"

namespace lacuna::python {
namespace {

namespace nb = nanobind;
using detail::ArrayHandle;
using detail::FieldHandle;
using detail::Internals;
using detail::ScalarType;
using detail::Variable;

/// A Python function of a position, and the type of the numbers that it gives.
struct PositionFormula {
  BoundBody body;
  ScalarType type;

  template <class T, int Axes, int Results>
  Vector<T, Results> at(const Vector<T, Axes>& position) const {
    std::array<Variable, Axes> inputs;
    for (int axis = 0; axis < Axes; ++axis) inputs[axis] = detail::variable_as<T>(position[axis]);
    const std::vector<Variable> results = body.record(inputs);
    return detail::tabulate<Results, 1>([&](int row, int /*column*/) {
      constexpr ScalarType wanted = detail::scalar_type_of<T>();
      const Variable result = results.at(row);
      return detail::var_of<T>(type == wanted ? result : detail::record_operation(detail::Op::cast, wanted, {result}));
    });
  }
};

template <class Row>
nb::bytearray bytes_of(const std::vector<Row>& rows) {
  return nb::bytearray(rows.data(), rows.size() * sizeof(Row));
}

template <class Row>
std::vector<Row> rows_of(const HostList<const typename Row::Scalar>& numbers) {
  std::vector<Row> rows(numbers.size() / Row::SizeAtCompileTime);
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = Row(numbers.data() + row * Row::SizeAtCompileTime);
  return rows;
}

/// One field as a level set.
template <class T, int Axes>
class LevelSet {
  using Functions = detail::LevelSets<T, Axes>;
  using Point = Vector<T, Axes>;
  using Cell = std::array<int, Axes>;

 public:
  LevelSet(const FieldHandle& field, const BandOptions& options) : phi_(typed(field)), options_(options) {}

  void sample(const Cell& begin, const Cell& end, const PositionFormula& formula) const {
    Box<Axes> box;
    std::ranges::copy(begin, box.begin.begin());
    std::ranges::copy(end, box.end.begin());
    sample_level_set(phi_, box, [&](const Point& p) -> Var<T> { return formula.at<T, Axes, 1>(p)[0]; }, options_);
  }

  void from_particles(const ArrayHandle& centers, double radius) const {
    level_set_from_particles(phi_, array_of<Eigen::Vector<T, Axes>>(centers), radius, options_);
  }

  void from_spheres(const ArrayHandle& centers, const ArrayHandle& radii) const {
    level_set_from_particles(phi_, array_of<Eigen::Vector<T, Axes>>(centers), array_of<T>(radii), options_);
  }

  void from_mesh(const HostList<const double>& coordinates, const HostList<const int>& corners) const
    requires(Axes == 3)
  {
    level_set_from_mesh(phi_, TriangleMesh{rows_of<Eigen::Vector3d>(coordinates), rows_of<Eigen::Vector3i>(corners)},
                        options_);
  }

  void from_arrays(const ArrayHandle& points, const ArrayHandle& triangles) const
    requires(Axes == 3)
  {
    level_set_from_mesh(phi_, array_of<Eigen::Vector3<T>>(points), array_of<Eigen::Vector3i>(triangles), options_);
  }

  void combine(const FieldHandle& other, Csg operation) const {
    lacuna::combine(phi_, typed(other), operation, options_);
  }

  void advect(const PositionFormula& velocity, double duration) const {
    advect_level_set(phi_, [&](const Point& p) { return velocity.at<T, Axes, Axes>(p); }, duration, options_);
  }

  void redistance() const { lacuna::redistance(phi_, options_); }

  void extend(const FieldHandle& values, int components, KnownSide known) const {
    const auto place_of = [&](const Index<Axes>& cell) {
      std::array<Variable, Axes> index;
      for (int axis = 0; axis < Axes; ++axis) index[axis] = detail::variable_as<int>(cell[axis]);
      return detail::record_load(values, index);
    };
    const auto load = [&](const Index<Axes>& cell, int k) { return detail::var_of<T>(place_of(cell) + k); };
    const auto store = [&](const Index<Axes>& cell, int k, const Var<T>& x) {
      const Variable term = detail::variable_as<T>(x);
      components == 1 ? detail::record_store(place_of(cell), {&term, 1})
                      : detail::record_component_atomic(place_of(cell), k, detail::Op::select, term);
    };
    Functions::extend({values, components, load, store}, phi_, known, options_);
  }

  [[nodiscard]] double measure(detail::BodyMeasure what) const { return Functions::measure(phi_, what, options_); }

  void measure_into(detail::BodyMeasure what, const ArrayHandle& result) const {
    Functions::measure(phi_, what, Internals::make<Scalar<T>>(result), options_);
  }

  /// The coordinates and the corners. Unlike the others, this is called with the GIL.
  [[nodiscard]] std::pair<nb::bytearray, nb::bytearray> to_mesh() const {
    const Mesh<Axes> mesh = [&] {
      const nb::gil_scoped_release release;
      return lacuna::to_mesh(phi_, options_);
    }();
    return {bytes_of(mesh.points), bytes_of(mesh.elements)};
  }

 private:
  static Field<T, Axes> typed(const FieldHandle& field) { return Internals::make<Field<T, Axes>>(field); }

  Field<T, Axes> phi_;
  BandOptions options_;
};

template <class T, int Axes>
void bind_level_set(nb::module_& module, const char* name) {
  using Bound = LevelSet<T, Axes>;
  nb::class_<Bound> type(module, with_bits<T>(name).c_str());
  type.def(nb::init<const FieldHandle&, const BandOptions&>())
      .def("sample", &Bound::sample, WithoutGil())
      .def("from_particles", &Bound::from_particles, WithoutGil())
      .def("from_spheres", &Bound::from_spheres, WithoutGil())
      .def("combine", &Bound::combine, WithoutGil())
      .def("advect", &Bound::advect, WithoutGil())
      .def("redistance", &Bound::redistance, WithoutGil())
      .def("extend", &Bound::extend, WithoutGil())
      .def("measure", &Bound::measure, WithoutGil())
      .def("measure_into", &Bound::measure_into, WithoutGil())
      .def("to_mesh", &Bound::to_mesh);
  if constexpr (Axes == 3)
    type.def("from_mesh", &Bound::from_mesh, WithoutGil()).def("from_arrays", &Bound::from_arrays, WithoutGil());
}

}  // namespace

void bind_level_sets(nb::module_& module) {
  using namespace nb::literals;
  nb::enum_<Csg>(module, "Csg")
      .value("union", Csg::union_)
      .value("intersection", Csg::intersection)
      .value("difference", Csg::difference);
  nb::enum_<KnownSide>(module, "KnownSide")
      .value("inside", KnownSide::inside)
      .value("outside", KnownSide::outside)
      .value("surface", KnownSide::surface);
  nb::enum_<detail::BodyMeasure>(module, "BodyMeasure")
      .value("volume", detail::BodyMeasure::volume)
      .value("area", detail::BodyMeasure::area);
  nb::class_<BandOptions>(module, "BandOptions")
      .def(nb::init<>())
      .def_rw("cell_size", &BandOptions::cell_size, "value"_a.none())
      .def_rw("clip", &BandOptions::clip)
      .def_rw("reset_other_fields", &BandOptions::reset_other_fields)
      .def_rw("max_slope", &BandOptions::max_slope, "value"_a.none());
  nb::class_<PositionFormula>(module, "PositionFormula").def(nb::init<BoundBody, ScalarType>());
  bind_level_set<float, 2>(module, "PlaneLevelSet");
  bind_level_set<float, 3>(module, "SpaceLevelSet");
  bind_level_set<double, 2>(module, "PlaneLevelSet");
  bind_level_set<double, 3>(module, "SpaceLevelSet");
}

}  // namespace lacuna::python

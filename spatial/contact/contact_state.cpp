#include "spatial/contact/contact_state.hpp"

#include <lacuna/runtime/trace/derivatives.hpp>

#include "core/fail.hpp"
#include "spatial/contact/potentials.hpp"

namespace lacuna::detail {

using namespace contact;

namespace {

constexpr const char* barrier_name = "contact";
constexpr const char* friction_name = "friction";
constexpr const char* how_to_part =
    "contact must start from surfaces that are apart, unless all their nodes are fixed: move them, merge nodes that "
    "are in one place, or lower the thickness";

/// Rounding a step moves each coordinate by a unit in its last place, and distances are found in `double`.
template <class T>
constexpr double rounding_of_distances =
    std::max<double>(4 * std::numeric_limits<T>::epsilon(), 64 * std::numeric_limits<double>::epsilon());

/// Calls `work` unseen by whatever is differentiating.
template <class Work>
decltype(auto) hidden(const Work& work) {
  if (is_differentiating()) evaluate_pending_arrays();
  const Unrecorded unrecorded;
  return work();
}

template <class Node>
Corners corners_in(const Array<Node>& array, const Index<4>& nodes) {
  Corners corners;
  for (int k = 0; k < 4; ++k) corners[k] = cast<double>(array[nodes[k]]);
  return corners;
}

}  // namespace

template <class T>
ContactState<T>::ContactState(EnergyState<T>& energy, Array<Eigen::Vector3i> triangles, const ContactOptions& options)
    : stiffness(energy.context()->owner(), {.name = "stiffness of contact"}),
      friction(energy.context()->owner(), {.name = "coefficient of friction"}),
      energy_(energy),
      context_(energy.context()->owner()),
      margins_{options.thickness, options.barrier_width, rounding_of_distances<T>},
      sticking_distance_(options.sticking_distance.value_or(options.barrier_width / 100)),
      triangles_(std::move(triangles)),
      rest_(Internals::make<Nodes>(energy.unknowns().clone())),
      settled_(rest_.clone()),
      origin_(rest_.clone()),
      no_pairs_{{}, new_scratch<Eigen::Vector4i>(context_, 0), new_scratch<int>(context_, 0)},
      barrier_pairs_(no_pairs_),
      friction_pairs_(no_pairs_) {
  stiffness.write(static_cast<T>(options.stiffness));
  friction.write(static_cast<T>(options.friction));
  (void)check_coefficients();
  hidden([&] { detector().require_finite(points_of(rest_)); });
  add_term(barrier_name, barrier_pairs_,
           [this](const Corners& x, const Corners& rest, const Index<4>&, const Form& form) {
             return barrier_energy(x, rest, form, margins_);
           });
}

template <class T>
void ContactState<T>::add_term(const std::string& name, const NearPairs& pairs, Potential potential) {
  auto function = [this, &pairs, potential = std::move(potential)](Variable element, Variables components) {
    Corners x;
    for (int k = 0; k < 12; ++k) x[k / 3][k % 3] = cast<double>(var_of<T>(components[k]));
    const Index<4> nodes = pairs.nodes[var_of<int>(element)];
    const Form form = Form::unpacked(pairs.forms[var_of<int>(element)]);
    return variable_as<T>(cast<T>(stiffness.value() * potential(x, corners_in(rest_, nodes), nodes, form)));
  };
  energy_.add_term(name, Internals::of(pairs.nodes), std::move(function));
}

template <class T>
void ContactState<T>::set_pairs(const std::string& name, NearPairs& target, const NearPairs& pairs) {
  target = pairs;
  energy_.term(name).set_elements(Internals::of(pairs.nodes));
}

template <class T>
Points ContactState<T>::points_of(const ArrayHandle& nodes) const {
  if constexpr (std::same_as<T, double>) {
    return Internals::make<Points>(nodes.whole().get().constant());
  } else {
    const auto source = Internals::make<Nodes>(nodes);
    const auto points = new_scratch<Eigen::Vector3d>(context_, nodes.size());
    kernel(context_, "contact (widening)",
           [&] { for_each(points, [&](const Int& node) { points[node] = cast<double>(source[node]); }); })();
    return points;
  }
}

template <class T>
Detector& ContactState<T>::detector() {
  const ArrayHandle triangles = Internals::of(triangles_).whole();
  const std::span<const int> fixed = energy_.fixed.masks();
  if (detector_ && known_triangles_->matches(triangles.get()) && std::ranges::equal(fixed, known_fixed_))
    return *detector_;
  detector_.reset();
  solids_.reset();
  known_triangles_ = std::make_unique<energy::Connectivity>(barrier_name, energy_.unknowns(), triangles);
  known_fixed_.assign(fixed.begin(), fixed.end());
  detector_ = std::make_unique<Detector>(
      context_, Surface(context_, known_triangles_->host_nodes(), fixed, points_of(rest_).to_vector()), margins_);
  return *detector_;
}

template <class T>
Solids& ContactState<T>::solids() {
  std::vector<energy::Connectivity*> candidates;
  for (const energy::Term<T>& listed : energy_.terms()) {
    if (listed.name() == barrier_name || listed.name() == friction_name) continue;
    energy::Term<T>& term = energy_.term(listed.name());
    term.update();
    if (term.connectivity().corners() == 4) candidates.push_back(&term.connectivity());
  }
  const auto is_known = [](const energy::Connectivity* now, const ArrayHandle& known) {
    return now->nodes().shared() == known.shared();
  };
  if (solids_ && std::ranges::equal(candidates, known_elements_, is_known)) return *solids_;
  known_elements_.clear();
  std::vector<std::span<const int>> elements;
  for (energy::Connectivity* const candidate : candidates) {
    known_elements_.push_back(candidate->nodes());
    elements.push_back(candidate->host_nodes());
  }
  return solids_.emplace(context_, known_triangles_->host_nodes(), known_fixed_, elements);
}

template <class T>
std::string ContactState<T>::find_fault(const Points& x) {
  Detector& found = detector();
  if (std::exchange(known_terms_, energy_.terms().size()) != energy_.terms().size()) found.distrust();
  return found.intersection_or_touch(x, [&] { return solids().find_buried(x); });
}

template <class T>
bool ContactState<T>::check_coefficients() const {
  const auto [k, mu] = hidden([&] { return std::pair(stiffness.read(), friction.read()); });
  if (!(k > 0) || std::isinf(k)) fail("the stiffness of contact must be finite and positive, but is {}", k);
  if (!(mu >= 0) || std::isinf(mu)) fail("friction must be finite and not negative, but is {}", mu);
  return mu > 0 || friction.is_differentiable();
}

template <class T>
const NearPairs& ContactState<T>::near_pairs() {
  return hidden([&]() -> const NearPairs& { return detector().near_pairs(points_of(energy_.unknowns())); });
}

template <class T>
void ContactState<T>::require_apart(const ArrayHandle& x) {
  const std::string fault = hidden([&] { return find_fault(points_of(x)); });
  if (!fault.empty()) fail("{}; {}", fault, how_to_part);
}

template <class T>
void ContactState<T>::check_unknowns() {
  lag_friction(check_coefficients());
  const bool is_infinite = near_pairs().first_touching != no_key;
  if (!is_infinite) require_apart(energy_.unknowns());
}

template <class T>
void ContactState<T>::find_elements(const ArrayHandle& x) {
  hidden([&] { set_pairs(barrier_name, barrier_pairs_, detector().near_pairs(points_of(x))); });
}

template <class T>
double ContactState<T>::safe_share(const ArrayHandle& x, const ArrayHandle& step) {
  return hidden([&] { return detector().safe_share(points_of(x), points_of(step)); });
}

/// A pair starts to slide with a step of half this distance, which must not round to nothing.
template <class T>
Double ContactState<T>::sticking_distance_of(const Index<4>& nodes) const {
  Var<T> largest = T{0};
  for (const Int& node : nodes) {
    const energy::Vars<bool> is_fixed = energy_.fixed.of(node);
    const Vector<T, 3> place = stop_gradient(Vector<T, 3>(origin_[node]));
    for (int k = 0; k < 3; ++k) largest = max(largest, select(is_fixed[k], T{0}, abs(place[k])));
  }
  return max(2.0 * std::numeric_limits<T>::epsilon() * cast<double>(largest), sticking_distance_);
}

template <class T>
double ContactState<T>::reach_of_motion(const ArrayHandle& x, const ArrayHandle& step) const {
  // A node at the origin has its neighbours' rounding. In `float`, that of this scene is 0.05% of the barrier's width.
  constexpr double widths_of_small_scene = 1000;
  const double gap = barrier_pairs_.least_distance - margins_.thickness;
  const auto places = Internals::make<Nodes>(x);
  const auto moves = Internals::make<Nodes>(step);
  const auto measure = kernel(context_, "contact (motion)", [&](const Double& least_size) {
    Double reach = 0.0;
    for_each(places, [&](const Int& node) {
      const Double size = max(cast<double>(Vector<T, 3>(places[node]).cwiseAbs().maxCoeff()), least_size);
      const Double length = cast<double>(Vector<T, 3>(moves[node]).cwiseAbs().maxCoeff());
      reach = max(reach, select(length > margins_.rounding * size, size, 0.0));
    });
    return reach;
  });
  const double reach = hidden([&] { return measure(widths_of_small_scene * std::min(margins_.width, 16 * gap)); });
  return reach > 0 ? reach : INFINITY;
}

/// At the slip y, friction has 2y - y^2 of its full force. The tangent of that curve, which Newton's step follows,
/// passes 1 halfway from y to 1. A step that rounding undoes gains nothing by being repeated.
template <class T>
bool ContactState<T>::breaks_loose(const ArrayHandle& x, const ArrayHandle& step) const {
  if (friction_pairs_.nodes.size() == 0) return false;
  return hidden([&] {
    const Points places = points_of(x);
    const Points moves = points_of(step);
    return kernel(context_, "contact (slip)", [&] {
      Bool any = false;
      for_each(friction_pairs_.nodes, [&](const Int& pair) {
        const Index<4> nodes = friction_pairs_.nodes[pair];
        const Form form = Form::unpacked(friction_pairs_.forms[pair]);
        const auto slip_at = [&](const Corners& corners) {
          return slip_of(corners, corners_in(origin_, nodes), form, sticking_distance_of(nodes)).norm();
        };
        const Corners before = corners_in(places, nodes);
        Corners aim;
        Corners rounded;
        for (int k = 0; k < 4; ++k) {
          aim[k] = before[k] + Point(moves[nodes[k]]);
          rounded[k] = cast<double>(cast<T>(aim[k]));
        }
        const Double slip = slip_at(before);
        any = any || (slip < 1 && 2 * slip_at(aim) > 1 + slip && 4 * slip_at(rounded) > 1 + 3 * slip);
      });
      return any;
    })();
  });
}

template <class T>
void ContactState<T>::lag_friction(bool has_friction) {
  if (has_friction && !has_friction_term_) {
    add_term(friction_name, friction_pairs_,
             [this](const Corners& x, const Corners& rest, const Index<4>& nodes, const Form& form) {
               const Corners origin = corners_in(origin_, nodes);
               return friction.value() * friction_energy(x, origin, rest, form, margins_, sticking_distance_of(nodes));
             });
    has_friction_term_ = true;
  }
  if (!has_friction_term_) return;
  hidden([&] {
    set_pairs(friction_name, friction_pairs_, has_friction ? detector().near_pairs(points_of(origin_)) : no_pairs_);
  });
}

template <class T>
void ContactState<T>::take_unknowns(const Nodes& target, bool goes_back) const {
  const auto x = Internals::make<Nodes>(energy_.unknowns());
  if (x.is_differentiable() && is_differentiating()) Internals::of(target).get().make_differentiable();
  kernel(context_, "contact (origin)", [&](const Bool& takes_settled) {
    for_each(target, [&](const Int& node) {
      const energy::Vars<bool> is_fixed = energy_.fixed.of(node);
      const Vector<T, 3> before = settled_[node];
      Vector<T, 3> place = x[node];
      for (int k = 0; k < 3; ++k) place[k] = select(takes_settled && is_fixed[k], before[k], place[k]);
      target[node] = place;
    });
  })(goes_back);
}

/// The user may have written to free nodes to start another scene, or to give a first guess. Those mean different
/// things if the way there is blocked or rubs, and nothing shows which was meant.
template <class T>
bool ContactState<T>::continues(bool has_friction) {
  Detector& found = detector();
  const Points before = points_of(settled_);
  const Points now = points_of(energy_.unknowns());
  if (!find_fault(before).empty()) return false;
  const auto with_fixed_back = new_scratch<Eigen::Vector3<T>>(context_, before.size());
  take_unknowns(with_fixed_back, /*goes_back=*/true);
  if (found.are_equal(before, points_of(with_fixed_back))) return true;

  require_apart(energy_.unknowns());
  const auto has_pairs = [&](const Points& x) { return found.near_pairs(x).nodes.size() > 0; };
  const bool rubs = has_friction && (has_pairs(now) || has_pairs(before));
  if (!rubs && found.is_clear(before, now)) return false;
  fail(
      "nodes that are not fixed have been written since contact last saw them, and {}; if they are meant to jump "
      "there, call the contact's restart(), and if that was a first guess, leave it out",
      rubs ? "friction cannot tell whether they have slid" : "their way there meets a surface");
}

template <class T>
std::optional<ArrayHandle> ContactState<T>::begin_search() {
  const bool has_friction = check_coefficients();
  const auto [goes_on, has_moved] = hidden([&] {
    const bool is_same = detector().are_equal(points_of(settled_), points_of(energy_.unknowns()));
    return std::pair(is_same || continues(has_friction), !is_same);
  });
  take_unknowns(origin_, goes_on);
  require_apart(Internals::of(origin_));
  lag_friction(has_friction);
  return hidden([&]() -> std::optional<ArrayHandle> {
    if (!goes_on || !has_moved || detector().is_clear(points_of(origin_), points_of(energy_.unknowns()))) return {};
    return Internals::of(origin_).get().constant();
  });
}

template <class T>
void ContactState<T>::end_search() {
  take_unknowns(settled_, /*goes_back=*/false);
  hidden([&] { detector().trust(points_of(energy_.unknowns())); });
}

template <class T>
void ContactState<T>::restart() {
  hidden([&] { detector().require_finite(points_of(energy_.unknowns())); });
  take_unknowns(settled_, /*goes_back=*/false);
  take_unknowns(origin_, /*goes_back=*/false);
}

/// A pair that is leaving the barrier takes steps as long as its gap, or half as long as its depth in the barrier. One
/// that is breaking loose takes steps of a fraction of the sticking distance.
template <class T>
double ContactState<T>::resolution() const {
  const double for_friction = friction_pairs_.nodes.size() > 0 ? sticking_distance_ / 8 : INFINITY;
  if (barrier_pairs_.nodes.size() == 0) return for_friction;
  const double gap = barrier_pairs_.least_distance - margins_.thickness;
  return std::min({for_friction, gap / 2, (margins_.width - gap) / 4, margins_.width / 100});
}

template class ContactState<float>;
template class ContactState<double>;

}  // namespace lacuna::detail

#pragma once

#include "solvers/direct/dense/pivot_search.hpp"

namespace lacuna::detail {

/// Eliminates as many of a panel's columns as is stable. The remaining columns come last, with every pivot applied.
template <class T>
Progress eliminate_panel(Panel<T>& panel, const PivotRule& rule, Workbench<T>& bench);

}  // namespace lacuna::detail

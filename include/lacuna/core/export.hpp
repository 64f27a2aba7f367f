#pragma once

/// Marks what the shared libraries export. Everything else is hidden.
#define LACUNA_EXPORT __attribute__((visibility("default")))

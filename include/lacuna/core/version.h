/* The version of these headers, for C and C++. The build and the packages take theirs from here. */
#ifndef LACUNA_CORE_VERSION_H
#define LACUNA_CORE_VERSION_H

#define LACUNA_VERSION_MAJOR 0
#define LACUNA_VERSION_MINOR 2
#define LACUNA_VERSION_PATCH 0

/* Such as "1.2.3". */
#define LACUNA_VERSION_STRING LACUNA_DETAIL_DOTTED(LACUNA_VERSION_MAJOR, LACUNA_VERSION_MINOR, LACUNA_VERSION_PATCH)

#define LACUNA_DETAIL_DOTTED(x, y, z) LACUNA_DETAIL_QUOTED(x) "." LACUNA_DETAIL_QUOTED(y) "." LACUNA_DETAIL_QUOTED(z)
#define LACUNA_DETAIL_QUOTED(text) #text

#endif

/* What the C clients share. With ONEAPI_RELEASE defined (202503 for 2025.3) they build against
 * that release's own header; without it, against urox.h. */
#ifndef CLIENT_H
#define CLIENT_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#if !defined(ONEAPI_RELEASE)
#include <urox.h>
#elif ONEAPI_RELEASE < 202600
#include <ur_api.h>
#else
#include <unified-runtime/ur_api.h>
#endif

#define CHECK(call) check((call), #call)

static inline void check(ur_result_t result, const char *call) {
  if (result == UR_RESULT_SUCCESS) return;
  fprintf(stderr, "%s returned %d\n", call, (int)result);
  exit(1);
}

#endif

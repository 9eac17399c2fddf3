// Starts and stops a trace from C.  usage: trace FILE
#include <stdio.h>
#include <urox.h>

#define EXPECT(code, call)                                                                                             \
  if ((call) != UR_RESULT_##code) return fprintf(stderr, "%s is not " #code "\n", #call), 1

int main(int argc, char **argv) {
  uint64_t unfinished = 1, lost = 1;
  EXPECT(SUCCESS, urLoaderInit(0, NULL));
  EXPECT(ERROR_INVALID_OPERATION, uroxTraceStop(0, NULL, NULL));
  EXPECT(ERROR_INVALID_NULL_POINTER, uroxTraceStart(NULL));
  EXPECT(SUCCESS, uroxTraceStart(argv[argc - 1]));
  EXPECT(ERROR_INVALID_NULL_HANDLE, urQueueFinish(NULL));
  EXPECT(SUCCESS, uroxTraceStop(0, &unfinished, &lost));
  return unfinished || lost;
}

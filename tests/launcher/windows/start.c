/* What Microsoft's C runtime would link into a program: its entry point, and its thread-local data.
 */

int main(void);
void ExitProcess(unsigned status);

void start(void) { ExitProcess((unsigned)main()); }

int _fltused;
unsigned _tls_index;
static char first __attribute__((section(".tls"))), last __attribute__((section(".tls$ZZZ")));
const struct {
  void *first, *last, *index, *callbacks;
  unsigned zeros, flags;
} _tls_used = {&first, &last, &_tls_index, 0, 0, 0};

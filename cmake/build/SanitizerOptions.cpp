// LLVM's allocators poison their memory in code that is compiled here, and unpoison it in LLVM's
// own libraries, which have no instrumentation. ASan would report every use of that memory.
extern "C" const char *__asan_default_options() { return "allow_user_poisoning=0"; }

/* The build's way to a plug-in's own module: make_module TARGET COMPILER OUTPUT. */
#include <stdio.h>
#include <truenear/truenear.h>

int main(int count, char** arguments) {
  if (count != 4) {
    fputs("usage: make_module TARGET COMPILER OUTPUT\n", stderr);
    return 2;
  }
  tn_compile_options options = {.struct_size = sizeof options, .compiler = arguments[2]};
  tn_module* module = NULL;
  tn_status status = tn_module_compile(arguments[1], &options, &module);
  if (status == TN_ERROR_BACKEND) {
    /* A broken toolkit must not stop an install that may never use it. */
    fprintf(stderr, "warning: %s ships as source, because %s\n", arguments[1], tn_last_error());
    options.compiler = "none";
    status = tn_module_compile(arguments[1], &options, &module);
  }
  if (status == TN_OK) status = tn_module_save(module, arguments[3]);
  if (status != TN_OK) fprintf(stderr, "error: %s\n", tn_last_error());
  tn_module_free(module);
  return status == TN_OK ? 0 : 1;
}

# Runs COMMAND on HEADER, unless another build tree that shares the folder has done so already.

file(LOCK "${HEADER}.lock")
if(NOT EXISTS "${HEADER}.pch")
  execute_process(COMMAND ${COMMAND} "${HEADER}" -o "${HEADER}.pch" COMMAND_ERROR_IS_FATAL ANY)
endif()

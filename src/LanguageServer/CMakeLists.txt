tritonc_component(TritoncLanguageServer PCH mlir
  SOURCES Accesses.cpp Analysis.cpp Answers.cpp GuessSignature.cpp Server.cpp Text.cpp
  LINKS LLVMSupportLSP TritoncBuild)

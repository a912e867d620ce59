tritonc_component(TritoncSyntax
  SOURCES AST.cpp Identifier.cpp Lexer.cpp ParseExpression.cpp ParseLiteral.cpp ParseStatement.cpp
  LINKS TritoncDiagnostics "${TRITONC_STATIC_UTF8PROC}")

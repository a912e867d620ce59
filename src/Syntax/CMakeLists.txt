tritonc_component(TritoncSyntax
  SOURCES AST.cpp Lexer.cpp ParseExpression.cpp ParseLiteral.cpp ParseStatement.cpp
  LINKS TritoncDiagnostics)

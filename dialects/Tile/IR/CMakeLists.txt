tritonc_component(TritoncTileIR PCH mlir SOURCES Labels.cpp TileDialect.cpp TileFolds.cpp TileOps.cpp)
tritonc_dialect(TritoncTileIR Tile tile)

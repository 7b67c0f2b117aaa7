hubwire_layer(algorithms PUBLIC hubwire_core)

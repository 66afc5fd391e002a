"""One package per area: its requirements, its checks, and the stock plugin's waivers."""

name: wattcast

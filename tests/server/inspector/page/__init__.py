"""The inspector in a real Chromium. As a package, its tests share a browser that ends with them."""

system: From a file

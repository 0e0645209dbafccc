require("./shared.cjs")("first");

require("./shared.cjs")("second");

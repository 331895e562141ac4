package home

// UnknownBoot is the BootID of a boot that cannot be told from another.
const UnknownBoot = "unknown"

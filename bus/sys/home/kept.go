package home

// ConfigFile is the file of the owner's settings.
const ConfigFile = "config.toml"

// Links is the file of this machine's part in the links, with their keys.
const Links = "links.json"

// Kept names the files and directories that a backup holds beside the log:
// whatever the log refers to, or the owner could not make again.
func Kept() []string {
	return []string{ConfigFile, environments, private, ProviderKeys, Links}
}

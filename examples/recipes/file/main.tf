# Something that can really drift: a file on the node. Runs are confined, so
# start the server with --sandbox-write for its folder.

variable "folder" {
  type = string
}

resource "local_file" "motd" {
  filename = "${var.folder}/motd"
  content  = "Managed by Planward.\n"
}

# Servers, played by terraform_data so that no provider is needed.

variable "servers" {
  type    = set(string)
  default = ["web"]
}

variable "image" {
  type    = string
  default = "v1"
}

resource "terraform_data" "server" {
  for_each         = var.servers
  input            = "${terraform.workspace}-${each.key}"
  triggers_replace = var.image
}

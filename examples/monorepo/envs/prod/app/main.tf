# This block is also what puts the stack after ../network.
data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}

resource "terraform_data" "server" {
  for_each = toset(data.terraform_remote_state.network.outputs.subnets)
  input    = "prod in ${each.key}"
}

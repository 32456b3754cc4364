module "network" {
  source = "../../../modules/network"
  cidr   = "10.0.0.0/16"
}

output "subnets" { value = module.network.subnets }

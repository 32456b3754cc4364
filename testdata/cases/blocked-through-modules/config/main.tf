module "source" { source = "./source" }

module "by_input" {
  source   = "./inner"
  for_each = toset(["a.b]"])
  in       = module.source.bad
}
module "by_depends_on" {
  source     = "./inner"
  depends_on = [module.source]
}
module "free" {
  source = "./inner"
  in     = module.source.good
}
resource "terraform_data" "indirect" { input = module.by_input["a.b]"].id }

locals { hidden = module.source.bad }
resource "terraform_data" "by_local" { input = local.hidden }

output "bad" { value = module.source.bad }
output "good" { value = module.source.good }

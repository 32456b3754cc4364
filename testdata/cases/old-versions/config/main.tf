variable "size" { default = 12 }
resource "random_password" "p" { length = var.size }
module "m" { source = "./inner" }
output "password" {
  value     = random_password.p.result
  sensitive = true
}
output "fixed" { value = "same" }

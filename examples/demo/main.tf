# A small shop, played by terraform_data so that it needs no provider. Going
# from release 1 to release 2 takes every type of change.

variable "release" {
  type = number
}

variable "database_password" {
  type      = string
  sensitive = true
}

locals {
  next = var.release >= 2
}

resource "terraform_data" "network" {
  input = { cidr = "192.0.2.0/24", zones = ["a", "b"] }
}

# Replaced: the old one is destroyed first. Its password changes too, and the
# diff says so without showing either.
resource "terraform_data" "database" {
  triggers_replace = { engine_version = local.next ? "17" : "16" }
  input = {
    name       = "shop"
    network    = terraform_data.network.output.cidr
    storage_gb = local.next ? 250 : 100
    password   = "${var.database_password}-${var.release}"
  }

  provisioner "local-exec" {
    command = local.next ? "sleep 2" : "true"
  }
}

# Replaced: the new one is created first.
resource "terraform_data" "web_server" {
  triggers_replace = { image = "shop:${var.release}.0" }
  input            = { size = "medium", port = 8443 }

  lifecycle {
    create_before_destroy = true
  }

  provisioner "local-exec" {
    command = local.next ? "sleep 3" : "true"
  }
}

# Changed in place.
resource "terraform_data" "uploads_policy" {
  input = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = local.next ? ["s3:GetObject", "s3:PutObject"] : ["s3:GetObject"]
      Resource = "arn:aws:s3:::shop-uploads/*"
    }]
  })
}

# Created.
resource "terraform_data" "cache" {
  for_each = local.next ? toset(["sessions", "catalogue"]) : toset([])
  input    = { memory_mb = 512, database_id = terraform_data.database.id }

  provisioner "local-exec" {
    command = "sleep 2"
  }
}

# Destroyed.
resource "terraform_data" "legacy_queue" {
  count = local.next ? 0 : 1
  input = { name = "orders", retention_days = 14 }
}

output "web_server_id" {
  value = terraform_data.web_server.id
}

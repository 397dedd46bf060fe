# The clouds' machines with GPUs or other accelerators, for nodes that carry no labels of GPU Feature Discovery and for
# nodes that are still to be added.
#
# Sources, as of August 2026:
#   AWS    The instance type reference of aws/karpenter-provider-aws at 1d927085. It no longer lists p2, p3, g3, p6e
#          and dl1, which have not been checked against AWS's pages.
#   Azure  The names in Azure/karpenter-provider-azure at 352646f5, and the GPUs in kaito-project/kaito at 056b8280. For
#          the A10 series, its page in MicrosoftDocs/azure-compute-docs, and for the first NC and NV series, theirs
#          in MicrosoftDocs/azure-docs. The other series' figures, and most CPU and memory sizes,
#          have not been checked against Microsoft's pages.
#   GCP    The machine types of Cyclenerd/google-cloud-pricing-cost-calculator at dac3128.

# `memory_mib` is as nvidia-smi reports it. `labels` are the card's names in GKE's, Cluster Autoscaler's and CoreWeave's
# labels, GKE's first. `resource` is nvidia.com/gpu unless it is given. The exact MiB vary with the driver and with ECC,
# and have not been checked against NVIDIA's or AMD's pages. Nor have CoreWeave's names, but for H100_NVLINK_80GB,
# A100_NVLINK_80GB, A100_PCIE_80GB and Quadro_RTX_5000, which are in its users' published manifests.
cards:
  k80: {product: Tesla-K80, memory_mib: 11441, labels: [nvidia-tesla-k80]}
  m60: {product: Tesla-M60, memory_mib: 7680}
  p4: {product: Tesla-P4, memory_mib: 7680, labels: [nvidia-tesla-p4, nvidia-tesla-p4-vws]}
  p100: {product: Tesla-P100-PCIE-16GB, memory_mib: 16280, labels: [nvidia-tesla-p100, nvidia-tesla-p100-vws]}
  p40: {product: Tesla-P40, memory_mib: 22919}
  rtx-4000: {product: Quadro-RTX-4000, memory_mib: 8192, labels: [Quadro_RTX_4000]}
  rtx-5000: {product: Quadro-RTX-5000, memory_mib: 16384, labels: [Quadro_RTX_5000]}
  a4000: {product: NVIDIA-RTX-A4000, memory_mib: 16376, labels: [RTX_A4000]}
  a5000: {product: NVIDIA-RTX-A5000, memory_mib: 24564, labels: [RTX_A5000]}
  a6000: {product: NVIDIA-RTX-A6000, memory_mib: 49140, labels: [RTX_A6000]}
  t4: {product: Tesla-T4, memory_mib: 15360, labels: [nvidia-tesla-t4, nvidia-tesla-t4-vws]}
  t4g: {product: NVIDIA-T4G, memory_mib: 15360}
  v100: {product: Tesla-V100-SXM2-16GB, memory_mib: 16160, labels: [nvidia-tesla-v100, Tesla_V100_NVLINK]}
  v100-pcie: {product: Tesla-V100-PCIE-16GB, memory_mib: 16160}
  v100-32gb: {product: Tesla-V100-SXM2-32GB, memory_mib: 32510}
  a10: {product: NVIDIA-A10-24Q, memory_mib: 24512}
  a10g: {product: NVIDIA-A10G, memory_mib: 23028, labels: [nvidia-a10g]}
  a40: {product: NVIDIA-A40, memory_mib: 46068, labels: [A40]}
  l4: {product: NVIDIA-L4, memory_mib: 23034, labels: [nvidia-l4, nvidia-l4-vws]}
  l40: {product: NVIDIA-L40, memory_mib: 46068, labels: [L40]}
  l40s: {product: NVIDIA-L40S, memory_mib: 46068, labels: [nvidia-l40s, L40S]}
  a100-40gb: {product: NVIDIA-A100-SXM4-40GB, memory_mib: 40960, labels: [nvidia-tesla-a100, A100_NVLINK, A100_PCIE_40GB]}
  a100-80gb: {product: NVIDIA-A100-SXM4-80GB, memory_mib: 81920, labels: [nvidia-a100-80gb, A100_NVLINK_80GB]}
  a100-pcie: {product: NVIDIA-A100-80GB-PCIe, memory_mib: 81920, labels: [A100_PCIE_80GB]}
  h100: {product: NVIDIA-H100-80GB-HBM3, memory_mib: 81559, labels: [nvidia-h100-80gb, H100_NVLINK_80GB, H100_PCIE]}
  h100-mega: {product: NVIDIA-H100-80GB-HBM3, memory_mib: 81559, labels: [nvidia-h100-mega-80gb]}
  h100-nvl: {product: NVIDIA-H100-NVL, memory_mib: 95830}
  h200: {product: NVIDIA-H200, memory_mib: 143771, labels: [nvidia-h200-141gb, H200]}
  b200: {product: NVIDIA-B200, memory_mib: 183359, labels: [nvidia-b200, B200]}
  b300: {product: NVIDIA-B300-SXM6-AC, memory_mib: 275040}
  gb200: {product: NVIDIA-GB200, memory_mib: 189471, labels: [nvidia-gb200]}
  gb300: {product: NVIDIA-GB300, memory_mib: 284208, labels: [nvidia-gb300]}
  rtx-pro-4500: {product: NVIDIA-RTX-PRO-4500-Blackwell, memory_mib: 32623}
  rtx-pro-6000: {product: NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition, memory_mib: 97887, labels: [nvidia-rtx-pro-6000]}
  v520: {product: AMD_Radeon_Pro_V520, memory_mib: 8192, resource: amd.com/gpu}
  v620: {product: AMD_Radeon_Pro_V620, memory_mib: 32768, resource: amd.com/gpu}
  v710: {product: AMD_Radeon_Pro_V710, memory_mib: 24576, resource: amd.com/gpu}
  mi25: {product: AMD_Radeon_Instinct_MI25, memory_mib: 16384, resource: amd.com/gpu}
  mi300x: {product: AMD_Instinct_MI300X, memory_mib: 196608, resource: amd.com/gpu}
  inferentia: {product: AWS-Inferentia, resource: aws.amazon.com/neuron, cores: 4}
  inferentia2: {product: AWS-Inferentia2, resource: aws.amazon.com/neuron, cores: 2}
  trainium: {product: AWS-Trainium, resource: aws.amazon.com/neuron, cores: 2}
  trainium2: {product: AWS-Trainium2, resource: aws.amazon.com/neuron, cores: 8}
  gaudi: {product: Intel-Gaudi, resource: habana.ai/gaudi}

# A size is [cards, CPUs, GiB of memory]. "1/8" is one device that is an eighth of a card. `karpenter` is the card's name
# and memory in Karpenter's labels.
aws:
  - card: t4
    karpenter: [t4, 16384]
    sizes: {g4dn.xlarge: [1, 4, 16], g4dn.2xlarge: [1, 8, 32], g4dn.4xlarge: [1, 16, 64], g4dn.8xlarge: [1, 32, 128],
            g4dn.16xlarge: [1, 64, 256], g4dn.12xlarge: [4, 48, 192], g4dn.metal: [8, 96, 384]}
  - card: a10g
    karpenter: [a10g, 22888]
    sizes: {g5.xlarge: [1, 4, 16], g5.2xlarge: [1, 8, 32], g5.4xlarge: [1, 16, 64], g5.8xlarge: [1, 32, 128],
            g5.16xlarge: [1, 64, 256], g5.12xlarge: [4, 48, 192], g5.24xlarge: [4, 96, 384], g5.48xlarge: [8, 192, 768]}
  - card: l4
    karpenter: [l4, 22888]
    sizes: {g6.xlarge: [1, 4, 16], g6.2xlarge: [1, 8, 32], g6.4xlarge: [1, 16, 64], g6.8xlarge: [1, 32, 128],
            g6.16xlarge: [1, 64, 256], g6.12xlarge: [4, 48, 192], g6.24xlarge: [4, 96, 384], g6.48xlarge: [8, 192, 768],
            gr6.4xlarge: [1, 16, 128], gr6.8xlarge: [1, 32, 256], g6f.large: [1/8, 2, 8], g6f.xlarge: [1/8, 4, 16],
            g6f.2xlarge: [1/4, 8, 32], g6f.4xlarge: [1/2, 16, 64], gr6f.4xlarge: [1/2, 16, 128]}
  - card: l40s
    karpenter: [l40s, 45776]
    sizes: {g6e.xlarge: [1, 4, 32], g6e.2xlarge: [1, 8, 64], g6e.4xlarge: [1, 16, 128], g6e.8xlarge: [1, 32, 256],
            g6e.16xlarge: [1, 64, 512], g6e.12xlarge: [4, 48, 384], g6e.24xlarge: [4, 96, 768],
            g6e.48xlarge: [8, 192, 1536]}
  - card: v100
    karpenter: [v100, 16384]
    sizes: {p3.2xlarge: [1, 8, 61], p3.8xlarge: [4, 32, 244], p3.16xlarge: [8, 64, 488]}
  - {card: a100-40gb, karpenter: [a100, 40960], sizes: {p4d.24xlarge: [8, 96, 1152]}}
  - {card: a100-80gb, karpenter: [a100, 81920], sizes: {p4de.24xlarge: [8, 96, 1152]}}
  - {card: h100, karpenter: [h100, 81920], sizes: {p5.4xlarge: [1, 16, 256], p5.48xlarge: [8, 192, 2048]}}
  - {card: h200, karpenter: [h200, 144384], sizes: {p5e.48xlarge: [8, 192, 2048], p5en.48xlarge: [8, 192, 2048]}}
  - {card: v100-32gb, karpenter: [v100, 32768], sizes: {p3dn.24xlarge: [8, 96, 768]}}
  - {card: b200, karpenter: [b200, 183359], sizes: {p6-b200.48xlarge: [8, 192, 2048]}}
  - {card: b300, karpenter: [b300, 275040], sizes: {p6-b300.48xlarge: [8, 192, 4096]}}
  - card: rtx-pro-4500
    karpenter: [rtx-pro-4500, 32768]
    sizes: {g7.2xlarge: [1, 8, 32], g7.4xlarge: [1, 16, 64], g7.8xlarge: [1, 32, 128], g7.12xlarge: [2, 48, 192],
            g7.24xlarge: [4, 96, 384], g7.48xlarge: [8, 192, 768]}
  - card: rtx-pro-6000
    karpenter: [rtx-pro-server-6000, 98304]
    sizes: {g7e.2xlarge: [1, 8, 64], g7e.4xlarge: [1, 16, 128], g7e.8xlarge: [1, 32, 256], g7e.12xlarge: [2, 48, 512],
            g7e.24xlarge: [4, 96, 1024], g7e.48xlarge: [8, 192, 2048]}
  - card: t4g
    arch: arm64
    karpenter: [t4g, 16384]
    sizes: {g5g.xlarge: [1, 4, 8], g5g.2xlarge: [1, 8, 16], g5g.4xlarge: [1, 16, 32], g5g.8xlarge: [1, 32, 64],
            g5g.16xlarge: [2, 64, 128], g5g.metal: [2, 64, 128]}
  - card: v520
    karpenter: [radeon-pro-v520, 8192]
    sizes: {g4ad.xlarge: [1, 4, 16], g4ad.2xlarge: [1, 8, 32], g4ad.4xlarge: [1, 16, 64], g4ad.8xlarge: [2, 32, 128],
            g4ad.16xlarge: [4, 64, 256]}
  - card: inferentia
    karpenter: [inferentia]
    sizes: {inf1.xlarge: [1, 4, 8], inf1.2xlarge: [1, 8, 16], inf1.6xlarge: [4, 24, 48], inf1.24xlarge: [16, 96, 192]}
  - card: inferentia2
    karpenter: [inferentia2]
    sizes: {inf2.xlarge: [1, 4, 16], inf2.8xlarge: [1, 32, 128], inf2.24xlarge: [6, 96, 384],
            inf2.48xlarge: [12, 192, 768]}
  - card: trainium
    karpenter: [trainium]
    sizes: {trn1.2xlarge: [1, 8, 32], trn1.32xlarge: [16, 128, 512], trn1n.32xlarge: [16, 128, 512]}
  - {card: trainium2, karpenter: [trainium2], sizes: {trn2.48xlarge: [16, 192, 2048]}}
  - {card: k80, karpenter: [k80, 11441], sizes: {p2.xlarge: [1, 4, 61], p2.8xlarge: [8, 32, 488], p2.16xlarge: [16, 64, 732]}}
  - card: m60
    karpenter: [m60, 8192]
    sizes: {g3s.xlarge: [1, 4, 30], g3.4xlarge: [1, 16, 122], g3.8xlarge: [2, 32, 244], g3.16xlarge: [4, 64, 488]}
  - {card: gb200, arch: arm64, karpenter: [b200, 189440], sizes: {p6e-gb200.36xlarge: [4, 144, 960]}}
  - {card: gaudi, karpenter: [gaudi-hl-205, 32768], sizes: {dl1.24xlarge: [8, 96, 768]}}

azure:
  - card: t4
    sizes: {Standard_NC4as_T4_v3: [1, 4, 28], Standard_NC8as_T4_v3: [1, 8, 56], Standard_NC16as_T4_v3: [1, 16, 110],
            Standard_NC64as_T4_v3: [4, 64, 440]}
  - card: k80
    sizes: {Standard_NC6: [1, 6, 56], Standard_NC12: [2, 12, 112], Standard_NC24: [4, 24, 224],
            Standard_NC24r: [4, 24, 224]}
  - card: p100
    sizes: {Standard_NC6s_v2: [1, 6, 112], Standard_NC12s_v2: [2, 12, 224], Standard_NC24s_v2: [4, 24, 448],
            Standard_NC24rs_v2: [4, 24, 448]}
  - card: p40
    sizes: {Standard_ND6s: [1, 6, 112], Standard_ND12s: [2, 12, 224], Standard_ND24s: [4, 24, 448],
            Standard_ND24rs: [4, 24, 448]}
  - card: m60
    sizes: {Standard_NV6: [1, 6, 56], Standard_NV12: [2, 12, 112], Standard_NV24: [4, 24, 224],
            Standard_NV12s_v3: [1, 12, 112], Standard_NV24s_v3: [2, 24, 224], Standard_NV48s_v3: [4, 48, 448]}
  - card: v100-pcie
    sizes: {Standard_NC6s_v3: [1, 6, 112], Standard_NC12s_v3: [2, 12, 224], Standard_NC24s_v3: [4, 24, 448],
            Standard_NC24rs_v3: [4, 24, 448]}
  - {card: v100-32gb, sizes: {Standard_ND40rs_v2: [8, 40, 672]}}
  - card: a10
    sizes: {Standard_NV6ads_A10_v5: [1/6, 6, 55], Standard_NV12ads_A10_v5: [1/3, 12, 110],
            Standard_NV18ads_A10_v5: [1/2, 18, 220], Standard_NV36ads_A10_v5: [1, 36, 440],
            Standard_NV36adms_A10_v5: [1, 36, 880], Standard_NV72ads_A10_v5: [2, 72, 880]}
  - card: a100-pcie
    sizes: {Standard_NC24ads_A100_v4: [1, 24, 220], Standard_NC48ads_A100_v4: [2, 48, 440],
            Standard_NC96ads_A100_v4: [4, 96, 880]}
  - {card: a100-40gb, sizes: {Standard_ND96asr_v4: [8, 96, 900]}}
  - {card: a100-80gb, sizes: {Standard_ND96amsr_A100_v4: [8, 96, 1900]}}
  - card: h100-nvl
    sizes: {Standard_NC40ads_H100_v5: [1, 40, 320], Standard_NC80adis_H100_v5: [2, 80, 640],
            Standard_NCC40ads_H100_v5: [1, 40, 320]}
  - {card: h100, sizes: {Standard_ND96isr_H100_v5: [8, 96, 1900]}}
  - {card: h200, sizes: {Standard_ND96isr_H200_v5: [8, 96, 1850]}}
  - {card: gb200, arch: arm64, sizes: {Standard_ND128isr_NDR_GB200_v6: [4, 128, 900]}}
  - {card: gb300, arch: arm64, sizes: {Standard_ND128isr_GB300_v6: [4, 128, 864]}}
  - card: rtx-pro-6000
    sizes: {Standard_NC24lds_xl_RTXPRO6000BSE_v6: [1/4, 24, 72], Standard_NC36lds_xl_RTXPRO6000BSE_v6: [1/4, 36, 72],
            Standard_NC72lds_xl_RTXPRO6000BSE_v6: [1/2, 72, 132], Standard_NC144lds_xl_RTXPRO6000BSE_v6: [1, 144, 264],
            Standard_NC288lds_xl_RTXPRO6000BSE_v6: [2, 288, 516], Standard_NC36ds_xl_RTXPRO6000BSE_v6: [1/4, 36, 132],
            Standard_NC72ds_xl_RTXPRO6000BSE_v6: [1/2, 72, 264], Standard_NC144ds_xl_RTXPRO6000BSE_v6: [1, 144, 516],
            Standard_NC288ds_xl_RTXPRO6000BSE_v6: [2, 288, 1032]}
  - {card: mi300x, sizes: {Standard_ND96isr_MI300X_v5: [8, 96, 1850], Standard_ND96is_MI300X_v5: [8, 96, 1850]}}
  - card: mi25
    sizes: {Standard_NV4as_v4: [1/8, 4, 14], Standard_NV8as_v4: [1/4, 8, 28], Standard_NV16as_v4: [1/2, 16, 56],
            Standard_NV32as_v4: [1, 32, 112]}
  - card: v620
    sizes: {Standard_NG8ads_V620_v1: [1/4, 8, 16], Standard_NG16ads_V620_v1: [1/2, 16, 32],
            Standard_NG32ads_V620_v1: [1, 32, 64], Standard_NG32adms_V620_v1: [1, 32, 176]}
  - card: v710
    sizes: {Standard_NV4ads_V710_v5: [1/6, 4, 16], Standard_NV8ads_V710_v5: [1/3, 8, 32],
            Standard_NV12ads_V710_v5: [1/2, 12, 64], Standard_NV24ads_V710_v5: [1, 24, 128],
            Standard_NV28adms_V710_v5: [1, 28, 160]}

gcp:
  - card: l4
    sizes: {g2-standard-4: [1, 4, 16], g2-standard-8: [1, 8, 32], g2-standard-12: [1, 12, 48],
            g2-standard-16: [1, 16, 64], g2-standard-32: [1, 32, 128], g2-standard-24: [2, 24, 96],
            g2-standard-48: [4, 48, 192], g2-standard-96: [8, 96, 384]}
  - card: rtx-pro-6000
    sizes: {g4-standard-6: [1/8, 6, 22], g4-standard-12: [1/4, 12, 45], g4-standard-24: [1/2, 24, 90],
            g4-standard-48: [1, 48, 180], g4-standard-96: [2, 96, 360], g4-standard-192: [4, 192, 720],
            g4-standard-384: [8, 384, 1440]}
  - card: a100-40gb
    sizes: {a2-highgpu-1g: [1, 12, 85], a2-highgpu-2g: [2, 24, 170], a2-highgpu-4g: [4, 48, 340],
            a2-highgpu-8g: [8, 96, 680], a2-megagpu-16g: [16, 96, 1360]}
  - card: a100-80gb
    sizes: {a2-ultragpu-1g: [1, 12, 170], a2-ultragpu-2g: [2, 24, 340], a2-ultragpu-4g: [4, 48, 680],
            a2-ultragpu-8g: [8, 96, 1360]}
  - card: h100
    sizes: {a3-highgpu-1g: [1, 26, 234], a3-highgpu-2g: [2, 52, 468], a3-highgpu-4g: [4, 104, 936],
            a3-highgpu-8g: [8, 208, 1872], a3-edgegpu-8g: [8, 208, 1872], a3-edgegpu-8g-nolssd: [8, 208, 1872]}
  - {card: h100-mega, sizes: {a3-megagpu-8g: [8, 208, 1872]}}
  - {card: h200, sizes: {a3-ultragpu-8g: [8, 224, 2952], a3-ultragpu-8g-nolssd: [8, 224, 2952]}}
  - {card: b200, sizes: {a4-highgpu-8g: [8, 224, 3968]}}
  - {card: gb200, arch: arm64, sizes: {a4x-highgpu-4g: [4, 140, 884]}}
  - {card: gb300, arch: arm64, sizes: {a4x-maxgpu-4g-metal: [4, 144, 960]}}

# The GiB of the card behind an NVIDIA vGPU type: GRID-A100D-20C is 20 of an A100D's 80. A type on a board that is not
# here is a part of unknown proportion. These have not been checked against NVIDIA's list.
vgpu_boards: {M60: 8, P4: 8, P40: 24, P100: 16, T4: 16, V100: 16, V100X: 16, V100D: 32, V100DX: 32, V100S: 32, A2: 16,
              A10: 24, A16: 16, A30: 24, A40: 48, A100: 40, A100X: 40, A100D: 80, A100DX: 80, L4: 24, L20: 48, L40: 48,
              L40S: 48, H100: 80, H100XM: 80, H100L: 94, H200: 141, H200X: 141}

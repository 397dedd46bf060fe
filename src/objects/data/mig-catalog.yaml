# The MIG profiles of each GPU model. `--mig-catalog FILE` replaces this table; docs/sharing-methods.md has the format.
#
# Names, counts and placements come from NVIDIA's MIG user guide, driver and GPU Operator; sizes from published
# nvidia-smi output, taking the smallest seen. The basis says how far to trust a size: observed on this model,
# copied from a sibling, or an estimate from the card's memory.
#
# A profile is [name, compute_slices, placement_size, placement_starts, max_instances, usable_mib, usable_mib_basis].
schema: 1
models:
  - id: a30
    product_labels: [NVIDIA-A30]
    pci_device_ids: ["0x20B710DE"]
    memory_mib: 24576
    compute_slices: 4
    memory_slices: 4
    profiles:
      - [1g.6gb, 1, 1, [0, 1, 2, 3], 4, 5952, observed]
      - [1g.6gb+me, 1, 1, [0, 1, 2, 3], 1, 5952, observed]
      - [2g.12gb, 2, 2, [0, 2], 2, 11968, observed]
      - [2g.12gb+me, 2, 2, [0, 2], 1, 11968, observed]
      - [4g.24gb, 4, 4, [0], 1, 24000, observed]
  - id: a100-40gb
    product_labels: [NVIDIA-A100-SXM4-40GB, NVIDIA-A100-PCIE-40GB, NVIDIA-A100-PG509-200, A100-SXM4-40GB, A100-PCIE-40GB]
    pci_device_ids: ["0x20B010DE", "0x20B110DE", "0x20F110DE"]
    memory_mib: 40960
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.5gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 4864, observed]
      - [1g.5gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 4864, observed]
      - [1g.10gb, 1, 2, [0, 2, 4, 6], 4, 9856, observed]
      - [2g.10gb, 2, 2, [0, 2, 4], 3, 9856, observed]
      - [3g.20gb, 3, 4, [0, 4], 2, 19968, observed]
      - [4g.20gb, 4, 4, [0], 1, 19968, observed]
      - [7g.40gb, 7, 8, [0], 1, 40192, observed]
  - id: a100-80gb
    product_labels: [NVIDIA-A100-SXM4-80GB, NVIDIA-A100-80GB-PCIe, NVIDIA-PG509-210]
    pci_device_ids: ["0x20B210DE", "0x20B510DE"]
    memory_mib: 81920
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.10gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 9728, observed]
      - [1g.10gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 9728, observed]
      - [1g.20gb, 1, 2, [0, 2, 4, 6], 4, 19968, observed]
      - [2g.20gb, 2, 2, [0, 2, 4], 3, 19968, observed]
      - [3g.40gb, 3, 4, [0, 4], 2, 40192, observed]
      - [4g.40gb, 4, 4, [0], 1, 40192, observed]
      - [7g.80gb, 7, 8, [0], 1, 80384, observed]
  - id: pg506-96gb
    product_labels: [NVIDIA-PG506-232]
    pci_device_ids: ["0x20B610DE"]
    memory_mib: 98304
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.12gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 10496, estimate]
      - [1g.12gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 10496, estimate]
      - [1g.24gb, 1, 2, [0, 2, 4, 6], 4, 22400, estimate]
      - [2g.24gb, 2, 2, [0, 2, 4], 3, 22400, estimate]
      - [3g.48gb, 3, 4, [0, 4], 2, 47104, estimate]
      - [4g.48gb, 4, 4, [0], 1, 47104, estimate]
      - [7g.96gb, 7, 8, [0], 1, 95232, estimate]
  - id: a800-40gb
    product_labels: [NVIDIA-A800-40GB-Active, NVIDIA-A800-SXM4-40GB]
    pci_device_ids: ["0x20F610DE", "0x20BD10DE"]
    memory_mib: 40960
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.5gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 4864, sibling]
      - [1g.5gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 4864, sibling]
      - [1g.10gb, 1, 2, [0, 2, 4, 6], 4, 9856, sibling]
      - [2g.10gb, 2, 2, [0, 2, 4], 3, 9856, sibling]
      - [3g.20gb, 3, 4, [0, 4], 2, 19968, sibling]
      - [4g.20gb, 4, 4, [0], 1, 19968, sibling]
      - [7g.40gb, 7, 8, [0], 1, 40192, sibling]
  - id: a800-80gb
    product_labels: [NVIDIA-A800-SXM4-80GB, NVIDIA-A800-80GB-PCIe, NVIDIA-A800-80GB-PCIe-LC]
    pci_device_ids: ["0x20F310DE", "0x20F510DE"]
    memory_mib: 81920
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.10gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 9728, sibling]
      - [1g.10gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 9728, sibling]
      - [1g.20gb, 1, 2, [0, 2, 4, 6], 4, 19968, sibling]
      - [2g.20gb, 2, 2, [0, 2, 4], 3, 19968, sibling]
      - [3g.40gb, 3, 4, [0, 4], 2, 40192, sibling]
      - [4g.40gb, 4, 4, [0], 1, 40192, sibling]
      - [7g.80gb, 7, 8, [0], 1, 80384, sibling]
  - id: h100-80gb
    product_labels: [NVIDIA-H100-80GB-HBM3, NVIDIA-H100-PCIe]
    pci_device_ids: ["0x233010DE", "0x233110DE"]
    memory_mib: 81559
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.10gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 9856, observed]
      - [1g.10gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 9856, observed]
      - [1g.20gb, 1, 2, [0, 2, 4, 6], 4, 19968, observed]
      - [2g.20gb, 2, 2, [0, 2, 4], 3, 19968, observed]
      - [3g.40gb, 3, 4, [0, 4], 2, 40192, observed]
      - [4g.40gb, 4, 4, [0], 1, 40192, observed]
      - [7g.80gb, 7, 8, [0], 1, 80896, observed]
  - id: h800-80gb
    product_labels: [NVIDIA-H800, NVIDIA-H800-PCIe]
    pci_device_ids: ["0x232410DE", "0x232210DE"]
    memory_mib: 81559
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.10gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 9856, sibling]
      - [1g.10gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 9856, sibling]
      - [1g.20gb, 1, 2, [0, 2, 4, 6], 4, 19968, sibling]
      - [2g.20gb, 2, 2, [0, 2, 4], 3, 19968, sibling]
      - [3g.40gb, 3, 4, [0, 4], 2, 40192, sibling]
      - [4g.40gb, 4, 4, [0], 1, 40192, sibling]
      - [7g.80gb, 7, 8, [0], 1, 80896, sibling]
  - id: h100-94gb
    product_labels: [NVIDIA-H100-NVL, NVIDIA-H100]
    pci_device_ids: ["0x232110DE", "0x233910DE"]
    memory_mib: 95830
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.12gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 11008, observed]
      - [1g.12gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 11008, observed]
      - [1g.24gb, 1, 2, [0, 2, 4, 6], 4, 22144, observed]
      - [2g.24gb, 2, 2, [0, 2, 4], 3, 22144, observed]
      - [3g.47gb, 3, 4, [0, 4], 2, 47488, observed]
      - [4g.47gb, 4, 4, [0], 1, 47488, observed]
      - [7g.94gb, 7, 8, [0], 1, 95360, observed]
  - id: h800-94gb
    product_labels: [NVIDIA-H800-NVL]
    pci_device_ids: ["0x233A10DE"]
    memory_mib: 95830
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.12gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 11008, sibling]
      - [1g.12gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 11008, sibling]
      - [1g.24gb, 1, 2, [0, 2, 4, 6], 4, 22144, sibling]
      - [2g.24gb, 2, 2, [0, 2, 4], 3, 22144, sibling]
      - [3g.47gb, 3, 4, [0, 4], 2, 47488, sibling]
      - [4g.47gb, 4, 4, [0], 1, 47488, sibling]
      - [7g.94gb, 7, 8, [0], 1, 95360, sibling]
  - id: gh200-96gb
    product_labels: [NVIDIA-GH200-480GB, NVIDIA-GH200-120GB, GH200-480GB, GH200-120GB]  # the last two: driver 535
    pci_device_ids: ["0x234210DE", "0x233D10DE"]
    memory_mib: 97871
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.12gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 11264, observed]
      - [1g.12gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 11264, observed]
      - [1g.24gb, 1, 2, [0, 2, 4, 6], 4, 23552, observed]
      - [2g.24gb, 2, 2, [0, 2, 4], 3, 23552, observed]
      - [3g.48gb, 3, 4, [0, 4], 2, 47616, observed]
      - [4g.48gb, 4, 4, [0], 1, 47616, observed]
      - [7g.96gb, 7, 8, [0], 1, 95232, observed]
  - id: h20-96gb
    product_labels: [NVIDIA-H20]
    pci_device_ids: ["0x232910DE"]
    memory_mib: 97871
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.12gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 10496, estimate]
      - [1g.12gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 10496, estimate]
      - [1g.24gb, 1, 2, [0, 2, 4, 6], 4, 22400, estimate]
      - [2g.24gb, 2, 2, [0, 2, 4], 3, 22400, estimate]
      - [3g.48gb, 3, 4, [0, 4], 2, 46976, estimate]
      - [4g.48gb, 4, 4, [0], 1, 46976, estimate]
      - [7g.96gb, 7, 8, [0], 1, 94848, estimate]
  - id: h20-141gb
    product_labels: [NVIDIA-H20-3e]
    pci_device_ids: ["0x232C10DE"]
    memory_mib: 143771
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.18gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 15488, estimate]
      - [1g.18gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 15488, estimate]
      - [1g.35gb, 1, 2, [0, 2, 4, 6], 4, 32896, estimate]
      - [2g.35gb, 2, 2, [0, 2, 4], 3, 32896, estimate]
      - [3g.71gb, 3, 4, [0, 4], 2, 68992, estimate]
      - [4g.71gb, 4, 4, [0], 1, 68992, estimate]
      - [7g.141gb, 7, 8, [0], 1, 139392, estimate]
  - id: h200-141gb
    product_labels: [NVIDIA-H200, NVIDIA-H200-NVL]
    pci_device_ids: ["0x233510DE", "0x233B10DE"]
    memory_mib: 143771
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.18gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 16384, observed]
      - [1g.18gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 16384, observed]
      - [1g.35gb, 1, 2, [0, 2, 4, 6], 4, 33024, observed]
      - [2g.35gb, 2, 2, [0, 2, 4], 3, 33024, observed]
      - [3g.71gb, 3, 4, [0, 4], 2, 71168, observed]
      - [4g.71gb, 4, 4, [0], 1, 71168, observed]
      - [7g.141gb, 7, 8, [0], 1, 143104, observed]
  - id: gh200-144gb
    product_labels: [NVIDIA-GH200-144G-HBM3e]
    pci_device_ids: ["0x234810DE"]
    memory_mib: 146831
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.18gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 17920, observed]
      - [1g.18gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 17920, observed]
      - [1g.36gb, 1, 2, [0, 2, 4, 6], 4, 36096, observed]
      - [2g.36gb, 2, 2, [0, 2, 4], 3, 36096, observed]
      - [3g.72gb, 3, 4, [0, 4], 2, 70400, estimate]
      - [4g.72gb, 4, 4, [0], 1, 70400, estimate]
      - [7g.144gb, 7, 8, [0], 1, 142336, estimate]
  - id: b200
    product_labels: [NVIDIA-B200]
    pci_device_ids: ["0x290110DE"]
    memory_mib: 183359
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.23gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 20992, observed]
      - [1g.23gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 20992, observed]
      - [1g.45gb, 1, 2, [0, 2, 4, 6], 4, 45312, observed]
      - [2g.45gb, 2, 2, [0, 2, 4], 3, 45312, observed]
      - [3g.90gb, 3, 4, [0, 4], 2, 87936, estimate]
      - [4g.90gb, 4, 4, [0], 1, 87936, estimate]
      - [7g.180gb, 7, 8, [0], 1, 177792, estimate]
  - id: gb200
    product_labels: [NVIDIA-GB200]
    pci_device_ids: ["0x294110DE"]
    memory_mib: 189471
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.23gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 20480, observed]
      - [1g.23gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 20480, observed]
      - [1g.47gb, 1, 2, [0, 2, 4, 6], 4, 46592, observed]
      - [2g.47gb, 2, 2, [0, 2, 4], 3, 46592, observed]
      - [3g.93gb, 3, 4, [0, 4], 2, 90880, estimate]
      - [4g.93gb, 4, 4, [0], 1, 90880, estimate]
      - [7g.186gb, 7, 8, [0], 1, 183680, estimate]
  # Early boards. The GPU Operator's names give their GiB; the total in MiB is assumed.
  - id: gb200-189gb
    product_labels: [NVIDIA-GB200]
    pci_device_ids: ["0x294110DE"]
    memory_mib: 193536
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.24gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 20480, observed]
      - [1g.24gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 20480, observed]
      - [1g.47gb, 1, 2, [0, 2, 4, 6], 4, 44288, estimate]
      - [2g.47gb, 2, 2, [0, 2, 4], 3, 44288, estimate]
      - [3g.95gb, 3, 4, [0, 4], 2, 92800, estimate]
      - [4g.95gb, 4, 4, [0], 1, 92800, estimate]
      - [7g.189gb, 7, 8, [0], 1, 187648, estimate]
  - id: b300
    product_labels: [NVIDIA-B300-SXM6-AC]
    pci_device_ids: ["0x318210DE"]
    memory_mib: 275040
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.34gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 29696, estimate]
      - [1g.34gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 29696, estimate]
      - [1g.67gb, 1, 2, [0, 2, 4, 6], 4, 62976, estimate]
      - [2g.67gb, 2, 2, [0, 2, 4], 3, 62976, estimate]
      - [3g.135gb, 3, 4, [0, 4], 2, 131968, estimate]
      - [4g.135gb, 4, 4, [0], 1, 131968, estimate]
      - [7g.269gb, 7, 8, [0], 1, 266752, estimate]
  - id: gb300
    product_labels: [NVIDIA-GB300]
    pci_device_ids: ["0x31C210DE"]
    memory_mib: 284208
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.35gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 30592, estimate]
      - [1g.35gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 30592, estimate]
      - [1g.70gb, 1, 2, [0, 2, 4, 6], 4, 65024, estimate]
      - [2g.70gb, 2, 2, [0, 2, 4], 3, 65024, estimate]
      - [3g.139gb, 3, 4, [0, 4], 2, 136320, estimate]
      - [4g.139gb, 4, 4, [0], 1, 136320, estimate]
      - [7g.278gb, 7, 8, [0], 1, 275584, estimate]
  # In the DGX Station.
  - id: gb300-251gb
    product_labels: [NVIDIA-GB300]
    memory_mib: 256703
    compute_slices: 7
    memory_slices: 8
    profiles:
      - [1g.31gb, 1, 1, [0, 1, 2, 3, 4, 5, 6], 7, 27648, estimate]
      - [1g.31gb+me, 1, 1, [0, 1, 2, 3, 4, 5, 6], 1, 27648, estimate]
      - [1g.63gb, 1, 2, [0, 2, 4, 6], 4, 58752, estimate]
      - [2g.63gb, 2, 2, [0, 2, 4], 3, 58752, estimate]
      - [3g.126gb, 3, 4, [0, 4], 2, 123136, estimate]
      - [4g.126gb, 4, 4, [0], 1, 123136, estimate]
      - [7g.251gb, 7, 8, [0], 1, 248960, estimate]
  - id: rtx-pro-6000-blackwell
    product_labels: [NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition, NVIDIA-RTX-PRO-6000-Blackwell-Workstation-Edition, NVIDIA-RTX-PRO-6000-Blackwell-Max-Q-Workstation-Edition]
    pci_device_ids: ["0x2BB510DE", "0x2BB110DE", "0x2BB410DE"]
    memory_mib: 97887
    compute_slices: 4
    memory_slices: 12
    profiles:
      - [1g.24gb, 1, 3, [0, 3, 6, 9], 4, 23680, observed]
      - [1g.24gb+me, 1, 3, [0, 3, 6, 9], 1, 23680, observed]
      - [1g.24gb+gfx, 1, 3, [0, 3, 6, 9], 4, 23680, observed]
      - [1g.24gb+me.all, 1, 3, [0, 3, 6, 9], 1, 23680, observed]
      - [1g.24gb-me, 1, 3, [0, 3, 6, 9], 4, 23680, observed]
      - [2g.48gb, 2, 6, [0, 6], 2, 48512, observed]
      - [2g.48gb+gfx, 2, 6, [0, 6], 2, 48512, observed]
      - [2g.48gb+me.all, 2, 6, [0, 6], 1, 48512, observed]
      - [2g.48gb-me, 2, 6, [0, 6], 2, 48512, observed]
      - [4g.96gb, 4, 12, [0], 1, 97280, observed]
      - [4g.96gb+gfx, 4, 12, [0], 1, 97280, observed]
  - id: rtx-6000d
    product_labels: [NVIDIA-RTX-6000D]
    pci_device_ids: ["0x2BB910DE"]
    memory_mib: 85651
    compute_slices: 2
    memory_slices: 2
    profiles:
      - [1g.42gb, 1, 1, [0, 1], 2, 41088, estimate]
      - [2g.84gb, 2, 2, [0], 1, 83072, estimate]
  - id: rtx-pro-5000-72gb-blackwell
    product_labels: [NVIDIA-RTX-PRO-5000-72GB-Blackwell]
    pci_device_ids: ["0x2BB310DE"]
    memory_mib: 73415
    compute_slices: 2
    memory_slices: 2
    profiles:
      - [1g.36gb, 1, 1, [0, 1], 2, 35200, estimate]
      - [2g.72gb, 2, 2, [0], 1, 71168, estimate]
  - id: rtx-pro-5000-blackwell
    product_labels: [NVIDIA-RTX-PRO-5000-Blackwell]
    pci_device_ids: ["0x2BB310DE"]
    memory_mib: 48935
    compute_slices: 2
    memory_slices: 2
    profiles:
      - [1g.24gb, 1, 1, [0, 1], 2, 23424, estimate]
      - [1g.24gb+me, 1, 1, [0, 1], 1, 23424, estimate]
      - [1g.24gb+gfx, 1, 1, [0, 1], 2, 23424, estimate]
      - [1g.24gb+me.all, 1, 1, [0, 1], 1, 23424, estimate]
      - [1g.24gb-me, 1, 1, [0, 1], 2, 23424, estimate]
      - [2g.48gb, 2, 2, [0], 1, 47360, estimate]
      - [2g.48gb+gfx, 2, 2, [0], 1, 47360, estimate]
  - id: rtx-pro-4500-blackwell
    product_labels: [NVIDIA-RTX-PRO-4500-Blackwell]
    pci_device_ids: ["0x2C3110DE"]
    memory_mib: 32623
    compute_slices: 2
    memory_slices: 2
    profiles:
      - [1g.16gb, 1, 1, [0, 1], 2, 15616, estimate]
      - [1g.16gb+gfx, 1, 1, [0, 1], 2, 15616, estimate]
      - [1g.16gb+me.all, 1, 1, [0, 1], 1, 15616, estimate]
      - [1g.16gb-me, 1, 1, [0, 1], 2, 15616, estimate]
      - [2g.32gb, 2, 2, [0], 1, 31616, estimate]
      - [2g.32gb+gfx, 2, 2, [0], 1, 31616, estimate]

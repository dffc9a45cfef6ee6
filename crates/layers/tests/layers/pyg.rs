//! Weights in PyTorch Geometric's layout, against its layers' formulas on a single directed edge.

use approx::assert_abs_diff_eq;
use candle_core::{Device, Module, Result, Tensor};
use nodewise_graph::{Direction, Graph};
use nodewise_layers::{
    GatConv, GatSettings, GcnConv, GraphLayer, Linear, Pass, PreparedGraph, SageConv, pyg_builder,
};

#[test]
fn square_matrices_load_the_right_way_round() -> Result<()> {
    let matrix = |values: [[f32; 2]; 2]| Tensor::new(&values, &Device::Cpu);
    let (x, left, right) =
        (matrix([[1., -2.], [0.5, 3.]])?, matrix([[1., 2.], [3., 5.]])?, matrix([[0., 7.], [1., 0.]])?);
    let bias = Tensor::new(&[0.5f32, -1.], &Device::Cpu)?;
    let attention = |values: [f32; 2]| Tensor::new(&[[values]], &Device::Cpu);
    let state_dict = [
        ("lin.weight", &left),
        ("lin.bias", &bias),
        ("gcn.lin.weight", &left),
        ("gcn.bias", &bias),
        ("sage.lin_l.weight", &left),
        ("sage.lin_l.bias", &bias),
        ("sage.lin_r.weight", &right),
        ("gat.lin.weight", &left),
        ("gat.att_src", &attention([0.1, 0.])?),
        ("gat.att_dst", &attention([0., 0.2])?),
        ("gat.bias", &bias),
    ];
    let vb = pyg_builder(state_dict.map(|(name, tensor)| (name.into(), tensor.clone())).into(), &Device::Cpu);
    let graph = PreparedGraph::new(Graph::from_edges(2, &[(0, 1)], Direction::Directed).unwrap());
    let check = |layer: &dyn GraphLayer, expected: Tensor| -> Result<()> {
        let found = layer.forward(&(&x).into(), &graph.whole(), &mut Pass::evaluation())?;
        let [found, expected] =
            [found, expected].map(|rows| rows.flatten_all().unwrap().to_vec1::<f32>().unwrap());
        assert_abs_diff_eq!(found.as_slice(), expected.as_slice(), epsilon = 1e-4);
        Ok(())
    };
    // candle's linear layer has PyTorch's layout.
    let torch = candle_nn::Linear::new(left.clone(), Some(bias.clone()));
    let mixed = |shares| torch.forward(&matrix(shares)?.matmul(&x)?);

    check(&Linear::new(2, 2, vb.pp("lin"))?, torch.forward(&x)?)?;
    check(&GcnConv::new(2, 2, vb.pp("gcn"))?, mixed([[1., 0.], [0.5f32.sqrt(), 0.5]])?)?;
    check(&SageConv::new(2, 2, vb.pp("sage"))?, (mixed([[0., 0.], [1., 0.]])? + x.matmul(&right.t()?)?)?)?;
    // h is [−3, −7] and [6.5, 16.5], so node 1 scores node 0 at 3.3 − 0.3 and itself at 3.3 + 0.65.
    let share = 1.0 / (1.0 + 0.95f32.exp());
    let settings = GatSettings { heads: 1, width: 2, ..GatSettings::default() };
    check(&GatConv::new(2, settings, vb.pp("gat"))?, mixed([[1., 0.], [share, 1.0 - share]])?)
}

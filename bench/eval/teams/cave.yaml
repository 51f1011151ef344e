# A wine merchant's team, all in French.
suite: unseen
instructions: Tu aides le personnel d'un caviste.
workers:
  stock: {description: Connaît le prix et le stock de chaque vin., tools: [fiche_vin]}
  achats: {description: Commande des bouteilles au fournisseur., tools: [commander]}
  calcul: {description: Fait les calculs., tools: [calculator]}
tools:
  - name: fiche_vin
    description: Le prix et le stock d'un vin.
    parameters: [{name: vin, description: Le nom du vin}]
    records:
      chablis: 23 euros la bouteille, 61 en stock
      morgon: 17 euros la bouteille, 38 en stock
      sancerre: 26 euros la bouteille, 45 en stock
  - name: commander
    description: Commander des bouteilles d'un vin.
    parameters: [{name: vin}, {name: quantite, type: integer}]
    confirms: Commande enregistrée.
tasks:
  - {kind: chain, task: "Combien coûtent 12 bouteilles de Chablis ?", want: ["276"]}
  - {kind: parts, task: "Commande 24 bouteilles de Morgon et dis-moi combien il reste de Sancerre.", want: ["45"], effects: ["commander Morgon 24"]}
  - {kind: parts, task: "Quel est le prix du Morgon, et celui du Sancerre ?", want: ["17", "26"]}
  - {kind: one, task: "Il nous reste combien de Chablis ?", want: ["61"]}
